"""Reads and writes Pulumi's YAML files so that every value keeps its spelling, such as an unquoted 1.30."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import TaggedScalar
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from ranchstack.components.reading import load_yaml
from ranchstack.program.config.inputs import read_text

from .errors import SandboxError

Document = dict[str, Any]


def load(path: Path) -> Document:
    try:
        text = read_text(path)
        load_yaml(text)  # enforces the size limits, which the round-trip parser does not have
        document = _yaml().load(text)
    except ValueError as error:
        raise SandboxError(f"{path}: {error}") from None
    except YAMLError as error:
        # The parser's own message quotes the line, which may contain a secret.
        mark = getattr(error, "problem_mark", None)
        raise SandboxError(f"{path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    if document is None:
        return {}
    if not isinstance(document, dict) or not isinstance(document.get("config") or {}, dict):
        raise SandboxError(f"{path} must be a mapping, with its settings in a mapping under `config`.")
    return document


def dump(document: Document) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def quoted(value: Any) -> Any:
    """Return plain data in a form that `dump` writes with every string in quotes."""
    return _yaml().load(json.dumps(value, ensure_ascii=False))


def null() -> Any:
    """Return a null that `dump` spells out. It writes None as an empty value, which the program refuses."""
    return TaggedScalar("null", tag="tag:yaml.org,2002:null")


def is_secure(value: object) -> bool:
    return isinstance(value, dict) and list(value) == ["secure"]


def without_secrets(value: object) -> Any:
    """Return `value` as JSON-serializable data, without any `secure:` entry."""
    if isinstance(value, dict):
        return {str(key): without_secrets(item) for key, item in value.items() if not is_secure(item)}
    if isinstance(value, list):
        return [without_secrets(item) for item in value if not is_secure(item)]
    if isinstance(value, bool | ScalarBoolean):
        return bool(value)
    for plain in (int, float):
        if isinstance(value, plain):
            return plain(value)
    return None if value is None else str(value)


def strings(value: object) -> Iterator[str]:
    """Yield every string value, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 1_000_000
    return yaml
