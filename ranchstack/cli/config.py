"""This module defines the command config."""

import json
from collections.abc import Iterator
from typing import Any

import typer

from .console import err, plain_errors, print_json
from .options import Environment, Json

_HIDDEN = "[secret]"
_COMMENT_COLUMN = 72


def config(context: typer.Context, environment: Environment, as_json: Json = False) -> None:
    """Print the settings with their included files and templates, and where each came from. Secrets are hidden."""
    from ranchstack.automation import Project
    from ranchstack.program.config.origins import dotted

    with plain_errors(as_json, environment):
        project = Project(context.obj)
        # Settings that are not valid could hold a secret in plain text.
        loaded, merged = project.load(environment), project.merged(environment)
    settings = merged.settings | dict.fromkeys(loaded.secrets, _HIDDEN)
    values = {place: value for name, section in settings.items() for place, value in _values(section, (name,))}
    origins = {place: merged.origins.of(place) for place in values}
    for warning in merged.origins.explained(merged.warnings):
        err.print(f"Warning: {warning}", style="yellow")
    if as_json:
        by_setting = {dotted(place): origin._asdict() for place, origin in origins.items()}
        print_json({"environment": environment, "ok": True, "settings": settings, "origins": by_setting})
    else:
        for place, value in values.items():
            line = f"{_one_line(dotted(place))}: {_one_line(value)}"
            print(f"{line:<{_COMMENT_COLUMN}}  # {origins[place]}")


def _values(value: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each value that has one origin. A list has, since it is replaced whole."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _values(inner, (*place, key))
    else:
        yield place, value


def _one_line(value: Any) -> str:
    return value if value and isinstance(value, str) and value.isprintable() else json.dumps(value)
