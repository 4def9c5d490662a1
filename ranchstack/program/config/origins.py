"""Where each merged setting came from, for errors and for `ranchstack config`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ranchstack.components.errors import Problem
from ranchstack.components.reading import Place


class Origin(NamedTuple):
    file: str
    template: str | None = None

    def __str__(self) -> str:
        return f"template {self.template} in {self.file}" if self.template else self.file


class Source(NamedTuple):
    """What one file, or one template, gives a setting."""

    value: Any
    origin: Origin


@dataclass
class Origins:
    own: Origin = field(default_factory=lambda: Origin(""))
    """The environment's own file, which an error need not name."""
    by_place: dict[Place, tuple[Origin, ...]] = field(default_factory=dict)
    """A map has the origin of each of its sources, lowest first."""
    hints: dict[Place, str] = field(default_factory=dict)
    with_cluster_name: set[str] = field(default_factory=set)
    """The settings in which a placeholder became the cluster's name."""

    def of(self, place: Place) -> Origin:
        """Return the origin that has the last word on a setting. A secret is in the environment's own file."""
        return self.by_place.get(place, (self.own,))[-1]

    def explained(self, problems: Iterable[Problem]) -> list[Problem]:
        """Add to each problem where its setting came from. A template's mistake is reported for one cluster only."""
        alike: dict[object, list[tuple[Problem, Place]]] = {}
        for problem in dict.fromkeys(problems):
            steps: Place = tuple(problem.setting.split("."))
            # A setting that is missing has only its section's origins.
            place = next((steps[:end] for end in range(len(steps), 0, -1) if steps[:end] in self.by_place), ())
            origins = self.by_place.get(place, ())
            is_templates = bool(origins) and all(origin.template for origin in origins)
            key = (origins, steps[0], steps[2:], problem.message) if is_templates else problem
            alike.setdefault(key, []).append((problem, place))
        return [self._explained(*first, len(others)) for first, *others in alike.values()]

    def _explained(self, problem: Problem, place: Place, others: int) -> Problem:
        sentences = [problem.message.rstrip()]
        if set(origins := dict.fromkeys(self.by_place.get(place, ()))) - {self.own}:
            subject = "It" if dotted(place) == problem.setting else dotted(place)
            sentences.append(f"{subject} comes from {' and '.join(map(str, origins))}.")
        if others:
            sentences.append(f"The same goes for {others} more {'cluster' if others == 1 else 'clusters'}.")
        if place in self.hints:
            sentences.append(self.hints[place])
        return Problem(problem.setting, " ".join(sentences)) if sentences[1:] else problem


def dotted(place: Place) -> str:
    return ".".join(map(str, place))
