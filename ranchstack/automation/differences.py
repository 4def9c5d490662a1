"""Which of a resource's fields a step changes, and from what to what.

The provider says which fields differ, and the old and new inputs say how. Outputs are a poor substitute for old inputs,
because servers add defaults to them. After a refresh the old inputs have the live values.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from pulumi.automation import StepEventMetadata

from .placeholders import LATER
from .pulumi_cli.markers import UNKNOWN, is_secret
from .report import Diff
from .resource_types import PROVIDER_PREFIX
from .values import SECRET, child, differences

Path = tuple[str | int, ...]

_PATH_PART = re.compile(r'\[(\d+)\]|\["((?:[^"\\]|\\.)*)"\]|([^.\[]+)')


def diffs_of(step: StepEventMetadata) -> tuple[Diff, ...]:
    if step.op.value not in ("update", "replace") or not step.old or not step.new:
        return ()
    old, outputs, new = (_plain(one or {}) for one in (step.old.inputs, step.old.outputs, step.new.inputs))
    exact = [_parsed(path) for path in step.detailed_diff or {}]
    keys = {str(path[0]) for path in exact if path} | {*(step.diffs or ()), *(step.keys or ())}
    if keys:  # the provider ignores changes to the others
        old, new = ({key: inputs.get(key) for key in keys} for inputs in (old, new))
    found = list(differences(old, new))
    if not keys and not found and step.type.startswith(PROVIDER_PREFIX):  # some name no field at all
        keys = {str(path[0]) for path in _secrets(new, ())}
    for path in sorted([*exact, *((key,) for key in keys.difference(one[0] for one in exact if one))], key=_formatted):
        if not any(differences(_at(old, path), _at(new, path), _formatted(path))):
            found += _unexplained(path, _at(outputs, path), _at(new, path), is_exact=path in exact)
    # If nothing else differs, the change is one of layout, comments or empty values.
    return tuple(found or differences(old, new, literally=True))


def _unexplained(path: Path, outputs: Any, new: Any, *, is_exact: bool) -> list[Diff]:
    """Return the diffs of a field that the provider names, although its inputs look the same."""
    if secrets := list(_secrets(new, path)):
        # The engine masks every secret alike, so any of several may be the one that changed.
        shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*secrets, strict=False))
        return [Diff(_formatted(tuple(parts[0] for parts in shared)), SECRET, SECRET)]
    # Then the provider has not put the live value among the inputs.
    live = differences(outputs, new, _formatted(path))
    return [diff for diff in live if is_exact or None not in (diff.old, diff.new)]


def _plain(value: Any) -> Any:
    """Return an event's value without the engine's own notation."""
    if is_secret(value):
        return SECRET
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if key not in ("__defaults", "__internal")}
    if isinstance(value, list):
        return list(map(_plain, value))
    return LATER if value == UNKNOWN else value


def _secrets(value: Any, path: Path) -> Iterator[Path]:
    """Yield the path of each secret, and of each text in which the engine has masked one."""
    if isinstance(value, str) and SECRET in value:
        yield path
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets(item, (*path, key))


def _at(value: Any, path: Path) -> Any:
    """Return what is at `path`. Whatever is inside a secret is a secret."""
    for part in path:
        if value in (SECRET, LATER):
            break
        if isinstance(value, list):
            value = value[part] if isinstance(part, int) and part < len(value) else None
        else:
            value = value.get(str(part)) if isinstance(value, dict) else None
    return value


def _parsed(path: str) -> Path:
    parts = _PATH_PART.findall(path)
    return tuple(int(index) if index else name or quoted.replace('\\"', '"') for index, quoted, name in parts)


def _formatted(path: Path) -> str:
    text = ""
    for part in path:
        text = f"{text}[{part}]" if isinstance(part, int) else child(text, part)
    return text
