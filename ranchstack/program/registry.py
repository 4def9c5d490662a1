"""A list of names whose code is imported on first use."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pkgutil import resolve_name
from typing import TypeVar

T = TypeVar("T")

_imported = cache(resolve_name)


class Registry(Mapping[str, T]):
    """Maps each name to the object at `place`, which is `module:attribute` with `{}` for the name.

    Importing late lets a layer use the code that asks the layers, and lets a probe load one file of one layer.
    """

    def __init__(self, place: str, names: Sequence[str]) -> None:
        self._place, self._names = place, names

    def __getitem__(self, name: str) -> T:
        if name not in self._names:
            raise KeyError(name)
        found: T = _imported(self._place.format(name))
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
