"""Converts chart values, as people write them, into the nested and typed values that Helm needs."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

Values = dict[str, Any]

# In these maps the keys are names of their own, dots and all, and the values are text.
_FREE_FORM = re.compile(r"(annotations|labels|selector)$", re.IGNORECASE)
_UNESCAPED_DOT = re.compile(r"(?<!\\)\.")
# Helm's extraEnv[0].name, or extraEnv.0.name. Other bare numbers are keys, such as ingress-nginx's TCP ports.
_INDEX = re.compile(r"\[\d*\]|^0$")
_BOOLEANS = {"true": True, "false": False}
# Values reach the provider in protocol buffers, which stop at some thirty levels.
MAX_DEPTH = 24
_TOO_DEEP = f"these values are nested deeper than the limit of {MAX_DEPTH} levels. Flatten them."


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> Values:
    """Merge as Helm does: maps are merged, and anything else in `over` wins."""
    merged = dict(base)
    for key, value in over.items():
        both_maps = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_maps else value
    return merged


def lookup(values: Mapping[str, Any], path: str, default: Any = None) -> Any:
    found: Any = values
    for key in path.split("."):
        if not isinstance(found, Mapping) or key not in found:
            return default
        found = found[key]
    return found


def normalise(values: Mapping[str, Any], *, integers: Collection[str] = (), strings: Collection[str] = ()) -> Values:
    """Nest dotted keys, and read "true" and "false" as booleans: a template takes the text "false" for true.

    `integers` and `strings` are the dotted paths that the chart wants with those types. Lists are left as written.
    """
    result: Values = {}

    def place(path: tuple[str, ...], value: Any) -> None:
        if isinstance(value, Mapping) and value:
            for key, inner in value.items():
                place(_extended(path, str(key)), inner)
            return
        if len(path) + _depth(value) > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        dotted = ".".join(path)
        if dotted in strings or (len(path) > 1 and _FREE_FORM.search(path[-2])):
            value = str(value).lower() if isinstance(value, bool | int) else value
        elif isinstance(value, str):
            is_integer = dotted in integers and re.fullmatch(r"-?[0-9]+", value.strip())
            value = int(value) if is_integer else _BOOLEANS.get(value.lower(), value)
        _set(result, path, {} if isinstance(value, Mapping) else value)

    for key, value in values.items():
        place(_extended((), str(key)), value)
    return result


def is_text_value(keys: Sequence[str | int]) -> bool:
    """Return whether the value under these keys, as they are written, is a label, an annotation or a selector."""
    steps = [step for key in keys for step in _UNESCAPED_DOT.split(str(key))]
    return any(map(_FREE_FORM.search, steps[:-1]))


def escaped(values: Mapping[str, Any]) -> Values:
    """Escape the dots in the keys of normalised values, so that normalising them again changes nothing."""
    return {
        key.replace(".", "\\."): escaped(value) if isinstance(value, Mapping) else value
        for key, value in values.items()
    }


def _extended(path: tuple[str, ...], key: str) -> tuple[str, ...]:
    rest = _UNESCAPED_DOT.split(key)
    while rest:
        if len(path) == MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        is_free_form = bool(path and _FREE_FORM.search(path[-1]))
        taken = len(rest) if is_free_form else 1
        path += (".".join(rest[:taken]).replace("\\.", "."),)
        if not is_free_form and _INDEX.search(path[-1]):
            raise ValueError(
                f"{'.'.join(path)} indexes a list, which a key cannot do here: the chart would not get it. "
                "Write the whole list, as in extraEnv: [{name: …, value: …}]."
            )
        rest = rest[taken:]
    return path


def _depth(value: Any) -> int:
    inner = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    return max((1 + _depth(one) for one in inner), default=0)


def _set(values: Any, path: tuple[str, ...], value: Any) -> None:
    for depth, key in enumerate(path, 1):
        wanted = value if depth == len(path) else {}
        values = values.setdefault(key, wanted)
        if values != wanted and not (isinstance(values, dict) and isinstance(wanted, dict)):
            raise ValueError(f"{'.'.join(path[:depth])} is given twice, with different values. Keep one.")
