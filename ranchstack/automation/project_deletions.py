"""Refuses to delete a project with which Rancher would delete namespaces that no plan shows.

These are the namespaces that people created in it through Rancher's /v3 API, as its CLI and Terraform do.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from ranchstack import probes
from ranchstack.components.errors import Problem
from ranchstack.components.projects.survey import CREATOR
from ranchstack.program.stacks import StackId

from .kept import deleted_cluster
from .ownership import host_of, part_of
from .pulumi_cli.engine import EngineError
from .pulumi_cli.state import State
from .rancher_credentials import RancherCredentials
from .report import LayerReport
from .resource_types import PROJECT
from .runner import Runner


def problems(runner: Runner, states: Mapping[StackId, State], plan: Sequence[LayerReport]) -> Iterator[Problem]:
    going = {deleted_cluster(step) for layer in plan for step in layer.steps}
    for layer in plan:
        ids = {one["urn"]: one["id"] for one in states.get(layer.stack, []) if one["type"] == PROJECT}
        projects = {
            ids[step.urn]: step.name
            for step in layer.steps
            if step.operation == "delete" and step.urn in ids and step.name not in runner.options.allow
            if (part := part_of(step.urn)) and host_of(part) not in going
        }
        found = _namespaces(runner, layer.stack, projects) if projects else {}
        for project_id, name in projects.items():
            if lost := " ".join(found.get(project_id, ())):
                yield Problem(
                    name,
                    f"Rancher would delete these namespaces with it, and their workloads: {lost}. To keep them, run "
                    f"`kubectl annotate namespace {lost} {CREATOR}-` in the cluster. Otherwise add `--allow {name}`.",
                )


def _namespaces(runner: Runner, stack: StackId, project_ids: Iterable[str]) -> dict[str, list[str]]:
    """Return them by their project's id. What does not answer raises no objection, or a lost cluster could not go."""
    credentials = RancherCredentials.of(runner.backend, stack, runner.backend.deployment(stack)["resources"])
    clusters = sorted({project_id.partition(":")[0] for project_id in project_ids})
    with suppress(EngineError):
        return credentials.signed_in(
            lambda login: runner.engine.probe(probes.projects.bound_namespaces, login, clusters)
        )
    return {}
