"""Builds one cluster's projects."""

from pulumi import Output, ResourceOptions

from ranchstack.components.projects.cluster import ClusterProjects, ClusterProjectsArgs
from ranchstack.components.projects.live_rules import ProjectHistory
from ranchstack.components.projects.settings import ProjectSettings
from ranchstack.components.roles.binding_names import BindingHistory
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.consumers import custom_roles, shared_provider
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.stacks import Part
from ranchstack.program.wiring import Wiring

from .outputs import MEMBERS, NAMESPACES, PROJECT_IDS
from .placement import projects_on


async def build(wiring: Wiring, part: Part) -> None:
    environment, name = wiring.environment, str(part.cluster)
    projects = projects_on(environment.settings, name)
    rancher, cluster = await wiring.read(RANCHER), await wiring.read(DOWNSTREAM, name)
    args = ClusterProjectsArgs(
        rancher=rancher,
        cluster=cluster,
        projects=projects,
        owner=f"{environment.project}/{environment.name}",
        custom_roles=await custom_roles(wiring, (one for own in projects.values() for one in own.members.values())),
        history=_history(wiring, part, projects),
    )
    built = ClusterProjects(str(part), args, ResourceOptions(providers=[shared_provider(wiring, part, rancher)]))
    await built.apply()
    wiring.export_entry(PROJECT_IDS, name, Output.all(**built.ids))
    wiring.export_entry(NAMESPACES, name, {one: key for key, own in projects.items() for one in own.namespaces})
    wiring.export_entry(MEMBERS, name, built.member_grants)


def _history(wiring: Wiring, part: Part, projects: dict[str, ProjectSettings]) -> ProjectHistory:
    name, before, adopt = str(part.cluster), wiring.previous.values, wiring.environment.settings.adopt

    def adopted(kind: str) -> dict[str, str]:
        prefix = f"{part}.{kind}."
        return {resource.removeprefix(prefix): id_ for resource, id_ in adopt.items() if resource.startswith(prefix)}

    grants = MEMBERS.entry(before, name) or {}
    return ProjectHistory(
        project_ids=adopted("project") | (PROJECT_IDS.entry(before, name) or {}),
        namespaces=NAMESPACES.entry(before, name) or (),
        adopted_namespaces=adopted("namespace"),
        members={key: BindingHistory(grants=grants.get(key, {}), adopted=adopted(f"member.{key}")) for key in projects},
    )
