"""Decides what a section still inherits when it names another kind than its sources beneath do."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal, get_args, get_origin

from ranchstack.components.reading import Place
from ranchstack.components.settings import Settings

from .keys import UNSET
from .settings import EnvironmentSettings

Kind = type[Settings]

_ANY_NAME = "*"


def of_other_kinds(place: Place, sections: Sequence[dict[str, Any]]) -> dict[int, set[str]]:
    """Return the keys that belong to another kind than the last one named, by the index of each section beneath it.

    A section that names another kind passes on only what both kinds take from a common base: RKE1 and RKE2 share
    `bindings`, but each has a `kubernetesVersion` of its own.
    """
    kinds = next((kinds for pattern, kinds in _sections_with_kinds().items() if _matches(pattern, place)), [])
    named = [_named_kind(section, kinds) for section in sections]
    last = next((index for index in reversed(range(len(named))) if named[index]), 0)
    if not (chosen := named[last]):
        return {}
    known = {key for kind in kinds for key in _keys(kind)}
    return {index: known - _shared_keys(kind or chosen, chosen) for index, kind in enumerate(named[:last])}


def _matches(pattern: Place, place: Place) -> bool:
    return len(pattern) == len(place) and all(
        one in (_ANY_NAME, step) for one, step in zip(pattern, place, strict=True)
    )


def _named_kind(section: dict[str, Any], kinds: Sequence[Kind]) -> Kind | None:
    """A kind is named by its tag, such as `kind` or `source`. Rancher's two differ by the key that they require."""
    if any(map(_tags, kinds)):
        found = [kind for kind in kinds if any(section.get(key) == tag for key, tag in _tags(kind).items())]
    else:
        found = [kind for kind in kinds if any(section.get(key, UNSET) != UNSET for key in _required(kind))]
    return found[0] if len(found) == 1 else None


@cache
def _tags(kind: Kind) -> dict[str, Any]:
    literals = {
        one.alias: one.annotation for one in kind.model_fields.values() if get_origin(one.annotation) is Literal
    }
    return {str(key): get_args(literal)[0] for key, literal in literals.items() if len(get_args(literal)) == 1}


def _required(kind: Kind) -> list[str]:
    return [str(one.alias) for one in kind.model_fields.values() if one.is_required()]


@cache
def _keys(kind: Kind) -> frozenset[str]:
    return frozenset(str(one.alias) for one in kind.model_fields.values())


def _shared_keys(one: Kind, other: Kind) -> frozenset[str]:
    return _keys(next(base for base in one.__mro__ if issubclass(base, Settings) and issubclass(other, base)))


@cache
def _sections_with_kinds() -> dict[Place, list[Kind]]:
    found: dict[Place, dict[Kind, None]] = {}
    for place, model in _models(EnvironmentSettings, ()):
        found.setdefault(place, {})[model] = None
    return {place: list(models) for place, models in found.items() if len(models) > 1}


def _models(annotation: Any, place: Place) -> Iterator[tuple[Place, Kind]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield place, annotation
        for field in annotation.model_fields.values():
            yield from _models(field.annotation, (*place, str(field.alias)))
    for argument in get_args(annotation):
        yield from _models(argument, (*place, _ANY_NAME) if get_origin(annotation) in (dict, list) else place)
