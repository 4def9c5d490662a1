"""What a change to the projects does on one cluster. A namespace that only moves is not deleted."""

from dataclasses import replace

from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.effects.change import Change
from ranchstack.program.effects.layer import LayerRecord
from ranchstack.program.effects.snapshot import Snapshot

from .placement import projects_on


class ProjectsRecord(LayerRecord):
    def revised(self, change: Change, applied: Snapshot, settings: EnvironmentSettings) -> Change | None:
        part, cluster = change.part, str(change.part.cluster)
        if cluster not in settings.downstream:
            return None  # the cluster's own consent applies, and an imported cluster keeps its namespaces
        kept = {name for project in projects_on(settings, cluster).values() for name in project.namespaces}
        match change.setting.split("."):
            case ["projects", _, "namespaces", name, *_]:
                return None if change.deletes and name in kept else replace(change, resource=f"{part}.namespace.{name}")
            case ["projects", project] if change.covers:
                edit = f"taking it off {cluster}" if project in settings.projects else change.edit
                change = replace(change, resource=f"{part}.project.{project}", edit=edit)
                return _with_namespaces(change, sorted(applied["projects"][project]["namespaces"].keys() - kept))
            case ["projects", project, "members", key, *_]:
                return replace(change, resource=f"{part}.member.{project}.{key}")
        return change


def _with_namespaces(removal: Change, namespaces: list[str]) -> Change:
    if not namespaces:
        return removal
    return replace(
        removal,
        words=f"{removal.words}, and its namespaces ({', '.join(namespaces)}) with their workloads and volume claims",
        consent=removal.setting,
        deletes=tuple(f"{removal.part}.namespace.{name}" for name in namespaces),
    )
