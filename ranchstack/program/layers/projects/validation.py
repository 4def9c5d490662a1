"""Validates the settings of the projects layer."""

from collections.abc import Iterator

from ranchstack.components.errors import Problem
from ranchstack.components.projects.rules import clashes
from ranchstack.components.projects.settings import ProjectSettings
from ranchstack.components.settings import name_hint
from ranchstack.program.config.parsing import Parsed
from ranchstack.program.config.settings import LOCAL, EnvironmentSettings

from .placement import projects_on


def problems(parsed: Parsed) -> Iterator[Problem]:
    settings = parsed.settings
    for name, project in settings.projects.items():
        setting = f"projects.{name}"
        if parsed.is_whole(f"{setting}.clusters") and parsed.is_whole(f"{setting}.clusterLabels"):
            yield from _placement_problems(parsed, setting, project)
        if parsed.is_whole(f"{setting}.quota") and parsed.is_whole(f"{setting}.namespaceQuota"):
            yield from project.quota_problems(setting)
    for cluster in settings.downstream if settings.projects else ():
        projects = projects_on(settings, cluster)
        yield from clashes(projects)
        yield from _taken_by_gitops(settings, cluster, projects)


def warnings(settings: EnvironmentSettings) -> Iterator[Problem]:
    for name, project in settings.projects.items():
        if not any(project.is_on(cluster, own.labels) for cluster, own in settings.downstream.items()):
            yield Problem(f"projects.{name}.clusterLabels", "no cluster has these labels, so the project is nowhere.")


def _placement_problems(parsed: Parsed, setting: str, project: ProjectSettings) -> Iterator[Problem]:
    if bool(project.clusters) == bool(project.cluster_labels):
        yield Problem(setting, "needs its clusters, either by name or by label. Set one of clusters and clusterLabels.")
    known = list(parsed.settings.downstream)
    for cluster in project.clusters or ():
        if cluster == LOCAL:
            reason = "whoever runs a pod on the management cluster is close to every cluster's credentials"
            yield Problem(f"{setting}.clusters", f"cannot have {LOCAL}: {reason}. Name downstream clusters.")
        elif cluster not in known and parsed.is_valid(f"downstream.{cluster}"):
            fix = name_hint(cluster, known) if known else f"Add downstream.{cluster}."
            yield Problem(f"{setting}.clusters", f"there is no downstream cluster {cluster}. {fix}")


def _taken_by_gitops(
    settings: EnvironmentSettings, cluster: str, projects: dict[str, ProjectSettings]
) -> Iterator[Problem]:
    gitops = settings.gitops.get(cluster)
    addons = {"Flux": gitops.flux, "the Harness delegate": gitops.harness} if gitops else {}
    taken = {addon.namespace: what for what, addon in addons.items() if addon}
    for name, project in projects.items():
        for namespace in taken.keys() & project.namespaces.keys():
            reason = f"{taken[namespace]} runs in it, and the project's members would get its credentials"
            yield Problem(f"projects.{name}.namespaces.{namespace}", f"{reason}. Choose another name.")
