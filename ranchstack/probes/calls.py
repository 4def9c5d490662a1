"""What a probe declares about itself, and what crosses the pipe between a command and its probe process."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

Probe = Callable[P, Coroutine[Any, Any, R]]
"""An async function at the top level of a module. Its arguments and its result must be picklable."""

Waits = str | float | Callable[..., float]

# Each request has a much shorter timeout of its own. This one kills a process that hangs anyway.
TIMEOUT_SECONDS = 600.0


@dataclass(frozen=True)
class _Declaration:
    purpose: str
    waits: Waits


_DECLARED: dict[Probe[..., Any], _Declaration] = {}


def probe(purpose: str, *, waits: Waits = 0) -> Callable[[Probe[P, R]], Probe[P, R]]:
    """Declare a probe. `purpose` completes "Timed out while ...", as in "listing the snapshots".

    `waits` is how long it waits by design, which is added to its timeout: seconds, the argument that gives them,
    or a function that works them out from the arguments, which it gets by name.
    """

    def declare(function: Probe[P, R]) -> Probe[P, R]:
        if isinstance(waits, str) and waits not in inspect.signature(function).parameters:
            raise TypeError(f"The probe {function.__name__} has no argument {waits}.")
        _DECLARED[function] = _Declaration(purpose, waits)
        return function

    return declare


@dataclass(frozen=True, repr=False)
class Call:
    function: Probe[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]

    @property
    def arguments(self) -> dict[str, Any]:
        """Every argument by its name."""
        bound = inspect.signature(self.function).bind(*self.args, **self.kwargs)
        bound.apply_defaults()
        return bound.arguments

    @property
    def purpose(self) -> str:
        return self._declaration.purpose

    @property
    def timeout_seconds(self) -> float:
        waits = self._declaration.waits
        if callable(waits):
            return TIMEOUT_SECONDS + waits(**self.arguments)
        return TIMEOUT_SECONDS + float(self.arguments[waits] if isinstance(waits, str) else waits)

    @property
    def _declaration(self) -> _Declaration:
        name = f"{self.function.__module__}.{self.function.__name__}"
        return _DECLARED.get(self.function, _Declaration(f"running {name}", 0))


@dataclass(frozen=True)
class Failure:
    """The reply in place of a result. Either text may still contain a secret."""

    message: str
    traceback: str
