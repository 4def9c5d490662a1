"""Which projects each cluster has."""

from ranchstack.components.projects.settings import ProjectSettings
from ranchstack.program.config.settings import EnvironmentSettings


def projects_on(settings: EnvironmentSettings, cluster: str) -> dict[str, ProjectSettings]:
    if not (own := settings.downstream.get(cluster)):
        return {}
    return {name: project for name, project in settings.projects.items() if project.is_on(cluster, own.labels)}
