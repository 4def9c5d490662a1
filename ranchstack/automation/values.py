"""What differs between two values, field by field, looking into YAML and JSON that is held as text."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

import yaml

from .report import Diff

SECRET = "[secret]"
# Past these limits a text is compared line by line, and a list item by item in order.
_LONGEST_DOCUMENT = 200_000
_DEEPEST = 40
_LONGEST_MATCHED_LIST = 2000


def differences(old: Any, new: Any, path: str = "", depth: int = 0) -> Iterator[Diff]:
    """Yield what differs between `old` and `new`. A missing key counts as None."""
    if _key(old) == _key(new):
        return
    if depth > _DEEPEST:
        yield Diff(path, old, new)
    elif _are(dict, old, new) and (old or new):
        before, after = old or {}, new or {}
        for key in sorted(before.keys() | after.keys()):
            yield from differences(before.get(key), after.get(key), child(path, key), depth + 1)
    elif _are(list, old, new) and (old or new):
        yield from _in_lists(old or [], new or [], path, depth + 1)
    elif _are(str, old, new):
        yield from _in_texts(old, new, path, depth + 1)
    else:
        yield Diff(path, old, new)


def child(path: str, key: str) -> str:
    """Return the path of a key, written as Pulumi writes it."""
    if not key or any(character in key for character in '.[]" '):
        return f"{path}[{json.dumps(key, ensure_ascii=False)}]"
    return f"{path}.{key}" if path else key


def _are(kind: type, *values: Any) -> bool:
    return all(value is None or isinstance(value, kind) for value in values)


def _key(value: Any) -> str:
    """Return a form for comparing, in which true is not 1."""
    return json.dumps(value, sort_keys=True)


def _in_lists(old: list[Any], new: list[Any], path: str, depth: int) -> Iterator[Diff]:
    before, after = _by_name(old), _by_name(new)
    if before is not None and after is not None:
        for name in before | after:
            if name in before and name in after:
                yield from differences(before[name], after[name], f"{path}[{name}]", depth)
            else:
                yield Diff(f"{path}[{name}]", before.get(name), after.get(name))
        if [name for name in before if name in after] != [name for name in after if name in before]:
            yield Diff(path, list(before), list(after))
        return
    for index, was, now in _unmatched(old, new):
        if isinstance(was, dict | list) and isinstance(now, dict | list):
            yield from differences(was, now, f"{path}[{index}]", depth)
        else:
            yield Diff(path, was, now)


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
        gone, come = old[old_start:old_end], new[new_start:new_end]
        for index, (was, now) in enumerate(_paired(gone, come), new_start):
            if _key(was) != _key(now):
                yield index, was, now


def _paired(gone: list[Any], come: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Pair arguments such as `max-pods=150` by their flag, and other items by their place."""
    before, after = ({_flag(item): item for item in items} for items in (gone, come))
    if "" in before or "" in after or len(before) + len(after) != len(gone) + len(come):
        return zip_longest(gone, come)
    return ((before.get(flag), after.get(flag)) for flag in before | after)


def _flag(item: Any) -> str:
    return item.partition("=")[0] if isinstance(item, str) and "=" in item else ""


def _in_texts(old: str | None, new: str | None, path: str, depth: int) -> Iterator[Diff]:
    before, after = _decoded(old), _decoded(new)
    found: list[Diff] = []
    if (before is not None or not old) and (after is not None or not new):
        if isinstance(before, list) != isinstance(after, list) and before and after:  # a second document, or no more
            before, after = (one if isinstance(one, list) else [one] for one in (before, after))
        found = list(differences(before, after, path, depth))
    if not found and old and new and "\n" in old + new:  # a script, or only comments and layout changed
        found = [Diff(path, was, now) for _, was, now in _unmatched(old.split("\n"), new.split("\n"))]
    yield from found or [Diff(path, old, new)]


def _decoded(text: str | None) -> Any:
    """Return the map or list that `text` holds, or None if it is anything else or too big."""
    if not text or len(text) > _LONGEST_DOCUMENT or text == SECRET:
        return None
    try:
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text, parse_constant=str) if _is_tame(text) else None
        if "\n" not in text or not _is_tame(text):
            return None
        documents = [one for one in yaml.safe_load_all(text) if one is not None]
        value = documents[0] if len(documents) == 1 else documents
        if documents and all(isinstance(one, dict | list) for one in documents):
            return json.loads(json.dumps(value, default=str), parse_constant=str)  # keys and all become JSON's
    except (ValueError, TypeError, yaml.YAMLError):
        pass
    return None


def _is_tame(text: str) -> bool:
    """Return whether a document is shallow and has no alias. A few lines of aliases can stand for gigabytes."""
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
            return False
    return True
