"""Reads YAML and JSON that users supply, within limits. A `ValueError` says what is wrong, and quotes no value.

YAML is parsed by libyaml, of which the parser in Pulumi, Helm and Kubernetes is a port. Values are built here from its
events, because the libraries' own loaders expand merge keys without bound and resolve scalars by other rules.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from .kube.values import is_text_value
from .scalars import Ambiguity, resolve

MAX_BYTES = 1024 * 1024
MAX_VALUES = 200_000
MAX_DEPTH = 64
MAX_EXPANDED_BYTES = 8 * MAX_BYTES

Place = tuple[str | int, ...]

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAG = "tag:yaml.org,2002:"
_RESOLVED_TAGS = {_TAG + name for name in ("bool", "float", "int", "null")}
_KNOWN_TAGS = {None, *_RESOLVED_TAGS, *(_TAG + name for name in ("map", "merge", "seq", "str"))}
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"its values are nested deeper than the limit of {MAX_DEPTH} levels. Flatten them."
_NOT_UNICODE = "it contains half of a surrogate pair, which is no character. Write the character itself."


class OverLimit(ValueError):
    """The text is past one of the limits, whether or not it is valid."""


@dataclass
class Document:
    value: Any = None
    ambiguities: dict[Place, Ambiguity] = field(default_factory=dict)
    """The reason for each ambiguous scalar, which `value` contains as text."""
    anchors: set[Place] = field(default_factory=set)


def read_yaml(text: str) -> Document:
    first, *others = _documents(text) or [Document()]
    if others:
        raise ValueError("it contains several YAML documents. Remove the --- between them.")
    return first


def load_yaml(text: str) -> Any:
    return read_yaml(text).value


def load_chart_yaml(text: str) -> Any:
    """Read a map of chart values, and refuse an ambiguous scalar. To Helm an empty value is a null."""
    document = read_yaml(text)
    for place, ambiguity in document.ambiguities.items():
        if place and ambiguity is not Ambiguity.EMPTY and not (ambiguity is Ambiguity.SWITCH and is_text_value(place)):
            raise ValueError(f"{'.'.join(map(str, place))} {ambiguity.value}")
    return document.value


def load_all_yaml(text: str) -> list[Any]:
    """Read every document. The limits apply to all of them together."""
    return [document.value for document in _documents(text)]


def load_json(text: str, *, max_bytes: int = MAX_BYTES, max_values: int = MAX_VALUES) -> Any:
    require_small(text, max_bytes)
    # Counted before any is built. A comma inside a text counts too.
    if sum(map(text.count, ",[{")) > max_values:
        raise OverLimit(f"it contains more than the limit of {max_values} values. Use fewer.")
    try:
        value = json.loads(text)
    except RecursionError:
        raise OverLimit(_TOO_DEEP) from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if any(isinstance(one, str) and _SURROGATE.search(one) for one in level):
            raise ValueError(_NOT_UNICODE)
        maps = [[*one, *one.values()] for one in level if isinstance(one, dict)]
        level = [inner for one in (*level, *maps) if isinstance(one, list) for inner in one]
    if level:
        raise OverLimit(_TOO_DEEP)
    return value


def require_small(text: str, max_bytes: int = MAX_BYTES) -> None:
    if len(text) > max_bytes:
        raise OverLimit(f"it is larger than the limit of {max_bytes // 1024} KiB.")


def _documents(text: str) -> list[Document]:
    require_small(text)
    if _SURROGATE.search(text):
        raise ValueError(_NOT_UNICODE)
    try:
        return list(_Builder(text).documents())
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml's own limit, which it can meet as it reads ahead
            raise OverLimit(_TOO_DEEP) from None
        # The library's own text quotes the lines around the error, which may contain a secret.
        line, index = (error.problem_mark.line, error.problem_mark.index) if error.problem_mark else (0, 0)
        problem = "it has a tab. Indent with spaces" if text[index : index + 1] == "\t" else error.problem
        raise ValueError(f"line {line + 1} is not valid YAML: {problem}.") from None
    except yaml.YAMLError:
        raise ValueError("this is not plain YAML text. Remove its control characters.") from None


class _Unquoted(NamedTuple):
    text: str


class _Anchored(NamedTuple):
    node: Any
    values: int
    size: int


class _Builder:
    """Builds a tree in which each alias shares its anchor's node, and counts what expanding it would take."""

    def __init__(self, text: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, _PARSER)
        self._anchored: dict[str, _Anchored] = {}
        self._document = Document()
        self._values = self._size = 0

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._document = Document()
                self._document.value = self._expanded(self._node(next(self._events), ()), ())
                yield self._document

    def _node(self, event: Any, place: Place) -> Any:
        if len(place) > MAX_DEPTH:
            raise OverLimit(_TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if not (anchored := self._anchored.get(str(event.anchor))):
                raise _invalid(event, "an alias names no anchor that ends before it. Quote text that starts with *")
            self._count(anchored.values, anchored.size)
            return anchored.node
        if event.tag not in _KNOWN_TAGS:
            raise _invalid(event, "it has a tag that is not supported. Quote text that starts with !")
        values, size = self._values, self._size
        self._count(1, len(getattr(event, "value", "")))
        node: Any
        if isinstance(event, yaml.MappingStartEvent):
            node = self._map(place)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = [self._node(item, (*place, index)) for index, item in enumerate(self._until_end())]
        else:
            is_resolved = event.tag in _RESOLVED_TAGS or not (event.tag or event.style)
            node = _Unquoted(event.value) if is_resolved else event.value
        if event.anchor:
            self._anchored[event.anchor] = _Anchored(node, self._values - values, self._size - size)
            self._document.anchors.add(place)
        return node

    def _map(self, place: Place) -> dict[str, tuple[Any, Any]]:
        """Return the nodes of each key and its value, by the key's text."""
        entries: dict[str, tuple[Any, Any]] = {}
        for event in self._until_end():
            key = self._node(event, (*place, ""))
            self._values -= 1  # a key is no value
            name = key.text if isinstance(key, _Unquoted) else key
            if not isinstance(name, str):
                raise _invalid(event, "a key is a map or a list. Quote text that starts with { or [")
            if name in entries:
                raise _invalid(event, "its key is in this map already. Keep one")
            entries[name] = key, self._node(next(self._events), (*place, name))
            if name == "<<" and not all(isinstance(one, dict) for one in _listed(entries[name][1])):
                raise _invalid(event, "<< takes a map or a list of maps")
        for merged in _listed(entries.pop("<<", (None, []))[1]):
            for name, entry in merged.items():
                entries.setdefault(name, entry)
        return entries

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, values: int, size: int) -> None:
        self._values += values
        self._size += size
        if self._values > MAX_VALUES:
            raise OverLimit(f"with its aliases it contains more than the limit of {MAX_VALUES} values. Use fewer.")
        if self._size > MAX_EXPANDED_BYTES:
            raise OverLimit(f"with its aliases it is larger than the limit of {MAX_EXPANDED_BYTES // 1024} KiB.")

    def _expanded(self, node: Any, place: Place) -> Any:
        if len(place) > MAX_DEPTH:
            raise OverLimit(_TOO_DEEP)
        if isinstance(node, list):
            return [self._expanded(item, (*place, index)) for index, item in enumerate(node)]
        if isinstance(node, dict):
            expanded = {name: self._expanded(value, (*place, name)) for name, (_, value) in node.items()}
            for name, (key, _) in node.items():
                if isinstance(key, _Unquoted) and not _keeps_its_text(name):
                    self._document.ambiguities[*place, name] = Ambiguity.KEY
            return expanded
        if not isinstance(node, _Unquoted):
            return node
        if _is_file_mode(place) and re.fullmatch("0[0-7]{3}", node.text):
            return int(node.text, 8)
        value, ambiguity = resolve(node.text)
        if ambiguity:
            self._document.ambiguities[place] = ambiguity
        return value


def _keeps_its_text(key: str) -> bool:
    value, ambiguity = resolve(key)
    return ambiguity in (None, Ambiguity.SWITCH) and (
        value == key or (isinstance(value, int) and json.dumps(value) == key)
    )


def _is_file_mode(place: Place) -> bool:
    """Return whether this is a volume's mode. Kubernetes writes those in octal, so a leading zero is not ambiguous."""
    return place[-1:] == ("defaultMode",) or place[-3::2] == ("items", "mode")


def _listed(node: Any) -> list[Any]:
    return node if isinstance(node, list) else [node]


def _invalid(event: Any, problem: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1} is not valid YAML: {problem}.")
