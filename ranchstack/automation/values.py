"""What differs between two values, field by field, looking into YAML and JSON that is stored as text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ranchstack.program.config.plain_secrets import places

from .placeholders import LATER
from .report import Diff

SECRET = "[secret]"
# It stands for SECRET while texts are decoded, because YAML would read the brackets as a list.
_MASK = "ranchstack-masked-secret"
_SECRET_KIND = re.compile(r"""kind["']?\s*:\s*["']?Secret\b""")
_SECRET_FIELDS = ("data", "stringData")
_EMPTY: tuple[Any, ...] = (None, "", [], {})
# In chart values and manifests, an empty value overrides a default and a missing one does not.
_EMPTY_COUNTS = re.compile(r"^values\b|\b(additionalManifest|addons)\b")
# Past these limits a text is compared line by line, and a list item by item in order.
_LONGEST_DOCUMENT = 200_000
_DEEPEST = 40
_LONGEST_MATCHED_LIST = 2000


def differences(old: Any, new: Any, path: str = "", *, literally: bool = False) -> Iterator[Diff]:
    """Yield what differs between two JSON values. A missing key counts as None.

    Servers rewrite documents and fill in empty values. That counts as a difference only if compared `literally`.
    """
    before, after = (_replaced(value, SECRET, _MASK) for value in (old, new))
    for diff in _Comparison(literally).of(before, after, path, 0):
        was, now = (_masked_if_credential(_without_secret_data(side), diff.path) for side in (diff.old, diff.new))
        # A value that replaces a secret, or that a secret replaces, may be that secret.
        if _is_masked(was) != _is_masked(now) and not any(one in (None, LATER) for one in (was, now)):
            was = now = SECRET
        yield Diff(*(_replaced(one, _MASK, SECRET) for one in (diff.path, was, now)))


def child(path: str, key: str) -> str:
    """Return the path of a key, written as Pulumi writes it."""
    if not key or any(character in key for character in '.[]" '):
        return f"{path}[{json.dumps(key, ensure_ascii=False)}]"
    return f"{path}.{key}" if path else key


@dataclass(frozen=True)
class _Comparison:
    literally: bool

    def of(self, old: Any, new: Any, path: str, depth: int) -> Iterator[Diff]:
        if _key(old) != _key(new):
            found = [] if old in _EMPTY and new in _EMPTY else list(self._inside(old, new, path, depth))
            yield from [Diff(path, old, new)] if self.literally and not found else found

    def _inside(self, old: Any, new: Any, path: str, depth: int) -> Iterator[Diff]:
        if depth > _DEEPEST:
            yield Diff(path, old, new)
        elif _are(dict, old, new):
            yield from self._of_maps(old or {}, new or {}, path, depth + 1)
        elif _are(list, old, new):
            yield from self._of_lists(old or [], new or [], path, depth + 1)
        elif _are(str, old, new):
            yield from self._of_texts(old, new, path, depth + 1)
        else:
            yield Diff(path, old, new)

    def _of_maps(self, old: dict[str, Any], new: dict[str, Any], path: str, depth: int) -> Iterator[Diff]:
        is_secret = "Secret" in (old.get("kind"), new.get("kind"))
        for key in sorted(old.keys() | new.keys()):
            was, now = old.get(key), new.get(key)
            if is_secret and key in _SECRET_FIELDS and _are(dict, was, now):
                was, now = was or {}, now or {}
                for name in sorted(name for name in was.keys() | now.keys() if was.get(name) != now.get(name)):
                    yield _masked_diff(child(child(path, key), name), was.get(name), now.get(name))
            elif was in _EMPTY and now in _EMPTY and _EMPTY_COUNTS.search(path):
                was, now = ("null" if key in side and side[key] is None else side.get(key) for side in (old, new))
                yield from [Diff(child(path, key), was, now)] if was != now else []
            else:
                yield from self.of(was, now, child(path, key), depth)

    def _of_lists(self, old: list[Any], new: list[Any], path: str, depth: int) -> Iterator[Diff]:
        before, after = _by_name(old), _by_name(new)
        if before is None or after is None:
            for index, was, now in _unmatched(old, new):
                nested = isinstance(was, dict | list) and isinstance(now, dict | list)
                yield from self.of(was, now, f"{path}[{index}]", depth) if nested else [Diff(path, was, now)]
            return
        for name in before | after:
            was, now, place = before.get(name), after.get(name), f"{path}[{name}]"
            yield from self.of(was, now, place, depth) if was and now else [Diff(place, was, now)]
        if [name for name in before if name in after] != [name for name in after if name in before]:
            yield Diff(path, list(before), list(after))

    def _of_texts(self, old: str | None, new: str | None, path: str, depth: int) -> Iterator[Diff]:
        before, after = (None, None) if self.literally else (_decoded(old), _decoded(new))
        if (before is not None or not old) and (after is not None or not new):
            if before and after and isinstance(before, list) != isinstance(after, list):  # one document, and several
                before, after = (one if isinstance(one, list) else [one] for one in (before, after))
            yield from self.of(before, after, path, depth)
        elif _SECRET_KIND.search(f"{old} {new}") or any(places([old, new], path)):  # one line may not show it
            yield _masked_diff(path, old, new)
        elif old and new and "\n" in old and "\n" in new:
            yield from (Diff(path, was, now) for _, was, now in _unmatched(old.split("\n"), new.split("\n")))
        else:
            yield Diff(path, old, new)


def _are(kind: type, *values: Any) -> bool:
    return all(value is None or isinstance(value, kind) for value in values)


def _key(value: Any) -> str:
    """Return a form for comparing, in which true is not 1."""
    return json.dumps(value, sort_keys=True)


def _replaced(value: Any, old: str, new: str) -> Any:
    return json.loads(json.dumps(value).replace(old, new))


def _is_masked(value: Any) -> bool:
    return isinstance(value, str) and _MASK in value


def _masked_diff(path: str, old: Any, new: Any) -> Diff:
    return Diff(path, None if old is None else _MASK, None if new is None else _MASK)


def _masked_if_credential(value: Any, path: str) -> Any:
    """Return the mask for what looks like a credential. An older state, or a live object, may contain one unmarked."""
    # The end of the path is its key, or the name of the environment variable whose value it is.
    return _MASK if value != LATER and any(places(value, path, path.removesuffix(".value"))) else value


def _without_secret_data(value: Any) -> Any:
    """Return `value` with the data of any Kubernetes Secret masked. An older state may contain one in plain text."""
    if isinstance(value, dict):
        hidden = _SECRET_FIELDS if value.get("kind") == "Secret" else ()
        return {key: _MASK if key in hidden else _without_secret_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_secret_data, value))
    return _MASK if isinstance(value, str) and _SECRET_KIND.search(value) else value


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    """Return pools, containers, Kubernetes objects and the like by name, if each item has one of its own."""
    named = {_name(item): item for item in items}
    return named if len(named) == len(items) and "" not in named else None


def _name(item: Any) -> str:
    match item:
        case {"kind": str(kind), "metadata": {"name": str(name)}}:
            return f"{kind}/{name}"
        case {"name": str(name)}:
            return name
    return ""


def _unmatched(old: list[Any], new: list[Any]) -> Iterator[tuple[int, Any, Any]]:
    """Yield the items that the other list lacks, in pairs, so that one insertion does not shift all that follow."""
    spans = [(0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _LONGEST_MATCHED_LIST:
        opcodes = SequenceMatcher(None, list(map(_key, old)), list(map(_key, new))).get_opcodes()
        spans = [(a, b, c, d) for tag, a, b, c, d in opcodes if tag != "equal"]
    for old_start, old_end, new_start, new_end in spans:
        for index, (was, now) in enumerate(_paired(old[old_start:old_end], new[new_start:new_end]), new_start):
            if _key(was) != _key(now):
                yield index, was, now


def _paired(removed: list[Any], added: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Pair arguments such as `max-pods=150` by their flag, and other items by their position."""
    before, after = ({_flag(item): item for item in items} for items in (removed, added))
    if "" in before or "" in after or len(before) + len(after) != len(removed) + len(added):
        return zip_longest(removed, added)
    return ((before.get(flag), after.get(flag)) for flag in before | after)


def _flag(item: Any) -> str:
    return item.partition("=")[0] if isinstance(item, str) and "=" in item else ""


def _decoded(text: str | None) -> Any:
    """Return the map or list that `text` encodes, or None if it is anything else or too big."""
    if not text or len(text) > _LONGEST_DOCUMENT:
        return None
    is_json = text.lstrip().startswith(("{", "["))
    try:
        if not (is_json or "\n" in text) or not _is_safe_to_load(text):
            return None
        if is_json:
            return json.loads(text, parse_constant=str)
        documents = [one for one in YAML(typ="safe", pure=True).load_all(text) if one is not None]
        if documents and all(isinstance(one, dict | list) for one in documents):
            value = documents[0] if len(documents) == 1 else documents
            return json.loads(json.dumps(value, default=str), parse_constant=str)  # its keys and dates become text
    except (ValueError, TypeError, LookupError, AssertionError, YAMLError):  # a wrong tag or version raises these
        pass
    return None


def _is_safe_to_load(text: str) -> bool:
    """Return whether a document is shallow and has no alias. A few lines of aliases can stand for gigabytes."""
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
        if depth > _DEEPEST or isinstance(event, events.AliasEvent):
            return False
    return True
