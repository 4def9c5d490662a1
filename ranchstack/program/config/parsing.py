"""From a file's data to settings, with every problem at once and each under its setting's name."""

import copy
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ranchstack.components.errors import Problem
from ranchstack.components.settings import name_hint

from .keys import NAMES
from .settings import EnvironmentSettings

Path = tuple[str | int, ...]

_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": "a list",
    "dict": "a map of names to values",
    "model": "a map of settings",
}


@dataclass
class Parsed:
    """The valid settings, without the refused ones, so that later rules can still check the rest."""

    settings: EnvironmentSettings
    secrets: Collection[str]
    """The names of those that are set."""
    written: Mapping[str, Any]
    """The settings as they were given, refused ones too."""
    problems: list[Problem] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def is_valid(self, setting: str) -> bool:
        """Return whether `setting` is as the user wrote it, and not missing because it or a parent was refused."""
        return not any(f"{setting}.".startswith(f"{path}.") for path in self.dropped)

    def is_whole(self, setting: str) -> bool:
        """Return whether `setting` is valid, and so is everything inside it."""
        return self.is_valid(setting) and not any(path.startswith(f"{setting}.") for path in self.dropped)


def parse(config: dict[str, Any], secrets: Collection[str]) -> Parsed:
    data = copy.deepcopy(config)
    problems: list[Problem] = []
    dropped: list[str] = []
    while True:
        hints: dict[tuple[str, int], str] = {}
        try:
            settings = EnvironmentSettings.model_validate(data, by_alias=True, by_name=False, context=hints)
        except ValidationError as error:
            located = [(_path(data, found), found) for found in error.errors()]
        else:
            return Parsed(settings, secrets, config, [*problems, *_misread(data, settings, ())], dropped)
        for path, found in located:
            # What follows from dropping a setting is not reported.
            if not any(f"{gone}.".startswith(f"{_dotted(path)}.") for gone in dropped):
                problems.append(Problem(_dotted(path), _message(path, found, hints)))
        dropped += [_dotted(_drop(data, path)) for path, _ in located]
        data.setdefault("layout", "single")


def _misread(written: Any, read: Any, path: Path, annotation: Any = None) -> Iterator[Problem]:
    """Find what validation let through with another meaning: a boolean as a number, and two keys as one."""
    if isinstance(written, bool) and type(read) in (int, float):
        yield Problem(_dotted(path), "must be a number, not true or false.")
    elif isinstance(written, list) and isinstance(read, list | tuple):
        for index, (item, read_item) in enumerate(zip(written, read, strict=False)):
            yield from _misread(item, read_item, (*path, index))
    elif isinstance(written, dict) and isinstance(read, BaseModel):
        for name, known in type(read).model_fields.items():
            if (key := str(known.alias)) in written:
                yield from _misread(written[key], getattr(read, name), (*path, key), known.annotation)
    elif isinstance(written, dict) and isinstance(read, dict) and (key_type := _key_type(annotation)):
        tidy = str if written.keys() <= read.keys() else TypeAdapter(key_type).validate_python
        first: dict[str, str] = {}
        for key, value in written.items():
            if (earlier := first.setdefault(name := tidy(key), key)) != key:
                yield Problem(_dotted(path), f"{earlier!r} and {key!r} are both the name {name}. Keep one.")
            else:
                yield from _misread(value, read.get(name), (*path, name))


def _key_type(annotation: Any) -> Any:
    """Return the type of the keys of the map that `annotation` allows, if it allows one."""
    inner = get_args(annotation)
    return inner[0] if get_origin(annotation) is dict else next(filter(None, map(_key_type, inner)), None)


def _dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _path(data: Any, error: ErrorDetails) -> Path:
    """Return the error's place in the file, without the names that pydantic gives to a union's members."""
    path: list[str | int] = []
    for index, step in enumerate(error["loc"], 1):
        present = step in data if isinstance(data, dict) else isinstance(data, list) and isinstance(step, int)
        if present:
            data = data[step]
        if present or (index == len(error["loc"]) and error["type"] == "missing"):
            path.append(step)
    if error["type"].startswith("union_tag"):
        path.append(error["ctx"]["discriminator"].strip("'"))
    return tuple(path)


def _drop(data: Any, path: Path) -> Path:
    """Remove what is at `path` or, if nothing is, the nearest parent. A list goes whole."""
    holder, found = data, path[:1]
    for depth, step in enumerate(path[:-1], 1):
        if not isinstance(holder.get(step), dict) or path[depth] not in holder[step]:
            break
        holder, found = holder[step], path[: depth + 1]
    holder.pop(found[-1], None)
    return found


def _message(path: Path, error: ErrorDetails, hints: dict[tuple[str, int], str]) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        hint = name_hint(str(path[0]), NAMES) if len(path) == 1 else hints.get((str(path[-1]), id(value)), "")
        return f"is not a setting. {hint}"
    if kind in ("missing", "union_tag_not_found"):
        return "is required. Set it to single or split." if path == ("layout",) else "is required. Set it."
    if kind == "value_error":
        return str(context["error"])
    if kind == "string_type" and isinstance(value, int | float):
        return "must be text. Put it in quotes: unquoted, YAML reads 1.30 as 1.3 and drops leading zeros."
    if kind in ("literal_error", "union_tag_invalid"):
        return f"must be one of: {context.get('expected') or context['expected_tags']}."
    if (
        wanted := {**_WANTED, "string": "text"}.get(kind.partition("_")[0])
        if kind.endswith(("type", "parsing"))
        else None
    ):
        return f"must be {wanted}."
    return error["msg"].replace("Input should", "must") + "."
