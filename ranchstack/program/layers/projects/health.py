"""Checks that each project exists, and that each namespace is in it with its quota."""

from collections.abc import Iterator

from ranchstack.components.projects.survey import Survey, survey
from ranchstack.components.rancher.api import TokenRefused
from ranchstack.program.health.checks import Check, LayerHealth
from ranchstack.program.health.symptoms import Subject, Symptom, Verdict
from ranchstack.program.layers.downstream.health import DownstreamHealth
from ranchstack.program.layers.downstream.outputs import CLUSTER_IDS
from ranchstack.program.layers.rancher.api import rancher_api
from ranchstack.program.layers.rancher.health import RancherHealth

from .outputs import NAMESPACES, PROJECT_IDS


class ProjectsHealth(LayerHealth):
    def checks(self, subject: Subject) -> list[Check]:
        return [self.other(DownstreamHealth).if_rancher_is_up(self._projects(str(subject.part.cluster)))]

    async def _projects(self, cluster: str) -> Check:
        ids, namespaces = PROJECT_IDS.of(self.outputs)[cluster], NAMESPACES.of(self.outputs)[cluster]
        try:
            live = await survey(rancher_api(self.outputs), CLUSTER_IDS.of(self.outputs)[cluster])
        except TokenRefused:
            yield self.other(RancherHealth).token_refused()
            return
        for symptom in symptoms(live, ids, namespaces):
            yield symptom


def symptoms(live: Survey, ids: dict[str, str], namespaces: dict[str, str]) -> Iterator[Symptom]:
    for project, project_id in ids.items():
        if project_id not in live.projects:
            yield Symptom(Verdict.DRIFTED, f"Rancher has no project {project}")
    for name, project in namespaces.items():
        if not (found := live.namespaces.get(name)) or found.is_terminating:
            yield Symptom(Verdict.DRIFTED, f"namespace {name} is missing or being deleted")
        elif found.project_id != ids[project]:
            yield Symptom(Verdict.DRIFTED, f"namespace {name} is not in the project {project}")
        elif found.quota_refusal:
            fix = f"Raise projects.{project}.quota, or remove the project's other namespaces."
            yield Symptom(Verdict.FAILING, f"namespace {name} has not got its quota: {found.quota_refusal}", fix)


HEALTH = ProjectsHealth
