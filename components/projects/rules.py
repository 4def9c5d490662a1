"""Finds what the projects of one cluster cannot have together."""

from collections.abc import Iterator, Mapping

from ..errors import Problem
from .settings import ProjectSettings


def clashes(projects: Mapping[str, ProjectSettings]) -> Iterator[Problem]:
    owners: dict[str, str] = {}
    shown = {"system": "Rancher's System project"}
    for name, project in projects.items():
        setting, display_name = f"projects.{name}", project.display_name or name
        if (first := shown.setdefault(display_name.casefold(), setting)) != setting:
            yield Problem(setting, f"would be shown as {display_name}, like {first}. Give it another displayName.")
        for namespace in project.namespaces:
            if (owner := owners.setdefault(namespace, name)) != name:
                reason = f"projects.{owner} has it too on the same cluster, and a namespace has one project"
                yield Problem(f"{setting}.namespaces.{namespace}", f"{reason}. Keep it in one.")
