"""Merges the files' settings into those that one file would hold in full: templates, placeholders and `$unset`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.reading import MAX_EXPANDED_BYTES, MAX_VALUES, Place
from ranchstack.components.settings import name_hint

from .keys import TEMPLATE, TEMPLATED, TEMPLATES, UNSET
from .kinds import of_other_kinds
from .origins import Origin, Origins, Source, dotted

MAX_TEMPLATES = 16
"""For one cluster, with those that its templates name."""

# Each problem's hint compares names, which is slow with thousands of both.
_MAX_PROBLEMS, _MAX_HINTED = 500, 100
_ENVIRONMENT, _CLUSTER = "${ranchstack:environment}", "${ranchstack:cluster}"
_LIKE_A_PLACEHOLDER = re.compile(r"\$\{\s*ranchstack\b", re.IGNORECASE)

Entries = dict[str, list[Source]]


@dataclass
class Merged:
    settings: dict[str, Any] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    templates: list[tuple[str, Source]] = field(default_factory=list)
    """Each file's share of each template as it was written, with its path."""
    is_cut_short: bool = False
    """Whether a problem has left out more than its own setting, as a missing file does."""


def merge(sources: Sequence[Source], environment: str) -> Merged:
    """Merge maps of settings, lowest first. The last is the environment's own."""
    merged = Merged(origins=Origins(sources[-1].origin))
    try:
        _Merger(merged, environment).run(sources)
    except Refused as refusal:
        merged.problems, merged.is_cut_short = list(refusal.problems), True
    merged.problems = merged.origins.explained(merged.problems)
    return merged


class _Merger:
    def __init__(self, merged: Merged, environment: str) -> None:
        self._merged, self._environment = merged, environment
        self._templates: dict[str, Entries] = {section: {} for section in TEMPLATED}
        self._values = self._size = 0

    def run(self, sources: Sequence[Source]) -> None:
        entries = self._entries(sources, ())
        self._read_templates(entries.pop(TEMPLATES, []))
        for name, inner in entries.items():
            self._merged.settings[name] = self._value(inner, (name,))

    def _value(self, sources: Sequence[Source], place: Place) -> Any:
        value, origin = sources[-1]
        if isinstance(value, dict):
            maps = _top_maps(sources)
            if is_cluster := len(place) == 2 and place[0] in TEMPLATED:
                maps = [*self._inherited(maps, place), *maps]
            self._note(place, maps)
            entries = self._entries(maps, place)
            if is_cluster:
                entries.pop(TEMPLATE, None)
            # The engine sorts the keys of a map that is written in full, and their order can reach a resource.
            names = entries if list(entries) == list(value) and len(maps) == 1 else sorted(entries)
            return {name: self._value(entries[name], (*place, name)) for name in names}
        self._note(place, sources[-1:])
        if value is None and sources[1:]:
            self._merged.origins.hints[place] = f"To drop an inherited setting, write {UNSET} in place of null."
        if isinstance(value, list):
            self._count(len(value), 0)
            if UNSET in value:
                self._refuse(place, f"a list is replaced whole, so it cannot hold {UNSET}. Write the items to keep.")
            return [self._value([Source(item, origin)], (*place, str(index))) for index, item in enumerate(value)]
        return self._filled(value, place) if isinstance(value, str) else value

    def _entries(self, maps: Sequence[Source], place: Place) -> Entries:
        """Return the sources of each key of a map, without the keys that are dropped."""
        entries: Entries = {}
        foreign = of_other_kinds(place, [one.value for one in maps]) if maps[1:] else {}
        given: dict[str, int] = {}
        for index, (values, origin) in enumerate(maps):
            self._count(len(values), 0)
            for key, value in values.items():
                name = self._filled(key, place)
                if given.get(name) == index:
                    self._refuse(place, f"two of its keys are the name {name}. Keep one.")
                if value == UNSET and name not in given:
                    hint = _hint(name, given) or "Correct its name, or remove it."
                    self._note((*place, name), [Source(value, origin)])
                    self._refuse((*place, name), f"is {UNSET}, but no such key is inherited. {hint}")
                given[name] = index
                if name not in foreign.get(index, ()):
                    entries.setdefault(name, []).append(Source(value, origin))
        return {name: sources for name, sources in entries.items() if sources[-1].value != UNSET}

    def _read_templates(self, sources: Sequence[Source]) -> None:
        for section, named in self._entries(self._maps(sources, (TEMPLATES,)), (TEMPLATES,)).items():
            place = (TEMPLATES, section)
            if section not in TEMPLATED:
                self._note(place, named)
                self._refuse(place, f"this section has no templates. {name_hint(section, list(TEMPLATED))}")
                continue
            for name, parts in self._entries(self._maps(named, place), place).items():
                maps = self._maps(parts, (*place, name))
                self._templates[section][name] = [Source(one.value, Origin(one.origin.file, name)) for one in maps]
                self._merged.templates += [(dotted((*place, name)), one) for one in maps]

    def _maps(self, sources: Sequence[Source], place: Place) -> Sequence[Source]:
        if sources and not isinstance(sources[-1].value, dict):
            self._note(place, sources[-1:])
            self._refuse(place, "must be a map, as in `templates: {downstream: {standard: {wave: 2}}}`.")
        return _top_maps(sources)

    def _inherited(self, own: Sequence[Source], place: Place) -> list[Source]:
        """Return the sources of a cluster's templates, lowest first. One that is reached twice counts only once."""
        templates, setting = self._templates[str(place[0])], (*place, TEMPLATE)
        found: Entries = {}

        def add(sources: Sequence[Source], chain: tuple[str, ...]) -> bool:
            naming = [Source(one.value[TEMPLATE], one.origin) for one in sources if TEMPLATE in one.value][-1:]
            value = naming[0].value if naming else UNSET
            names = [] if value == UNSET else value if isinstance(value, list) else [value]
            self._count(len(names), 0)
            for written in names:
                name = self._filled(str(written), place) if type(written) in (str, int) else ""
                if name in found:
                    continue
                if fault := _template_fault(name, templates, chain, len(found)):
                    self._note(setting, naming)
                    self._refuse(setting, fault)
                if fault or not add(templates[name], (*chain, name)):
                    return False
                found[name] = templates[name]
            return True

        add(own, ())
        return [source for sources in found.values() for source in sources]

    def _filled(self, text: str, place: Place) -> str:
        self._count(0, len(text))
        if "${" not in text:
            return text
        if _CLUSTER in text and len(place) > 1 and place[0] in TEMPLATED:
            self._count(0, text.count(_CLUSTER) * len(str(place[1])))
            text = text.replace(_CLUSTER, str(place[1]))
            self._merged.origins.with_cluster_name.add(dotted(place))
        text = text.replace(_ENVIRONMENT, self._environment)
        if _CLUSTER in text:
            self._refuse(place, f"{_CLUSTER} has a value only inside downstream.NAME and gitops.NAME. Write the name.")
        elif _LIKE_A_PLACEHOLDER.search(text) and len(self._merged.warnings) < _MAX_PROBLEMS:
            message = f"has text like a placeholder, which stays as it is. They are {_ENVIRONMENT} and {_CLUSTER}."
            self._merged.warnings.append(Problem(dotted(place), message))
        return text

    def _note(self, place: Place, sources: Sequence[Source]) -> None:
        self._merged.origins.by_place[place] = tuple([source.origin for source in sources])

    def _refuse(self, place: Place, message: str) -> None:
        self._merged.problems.append(Problem(dotted(place), message))
        if len(self._merged.problems) >= _MAX_PROBLEMS:
            raise Refused(self._merged.problems)

    def _count(self, values: int, size: int) -> None:
        self._values += values
        self._size += size
        if self._values > MAX_VALUES or self._size > MAX_EXPANDED_BYTES:
            limit = f"{MAX_VALUES} values" if self._values > MAX_VALUES else f"{MAX_EXPANDED_BYTES // 1024} KiB"
            message = f"with them the settings are over the limit of {limit}. Use smaller ones, or fewer clusters."
            raise Refused.because(TEMPLATES, message)


def _top_maps(sources: Sequence[Source]) -> Sequence[Source]:
    """Return the maps above the last source that is none, which has replaced all beneath it."""
    others = [index for index, source in enumerate(sources) if not isinstance(source.value, dict)]
    return sources[others[-1] + 1 :] if others else sources


def _hint(name: str, names: Collection[str]) -> str:
    return name_hint(name, list(names)) if 0 < len(names) <= _MAX_HINTED else ""


def _template_fault(name: str, templates: Entries, chain: tuple[str, ...], found: int) -> str | None:
    if not name:
        return f"must be a template's name, or a list of names. For none, write {UNSET} or remove the key."
    if name not in templates:
        hint = _hint(name, templates) or f"Define it under {TEMPLATES}, or include its file."
        return f"there is no template {name} for this section. {hint}"
    if name in chain:
        return f"the templates form a cycle: {' -> '.join([*chain[chain.index(name) :], name])}. Remove one link."
    if len(chain) + found >= MAX_TEMPLATES:
        return f"it uses more than the limit of {MAX_TEMPLATES} templates, with those that they name. Use fewer."
    return None
