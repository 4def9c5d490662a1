"""Refuses to delete a role that is still bound. Rancher's webhook would then fail on every deletion of that binding."""

from collections.abc import Iterator

from ranchstack.components.access import RancherAccess
from ranchstack.components.errors import Problem, Refused
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.asking import ask
from ranchstack.components.rancher.common import CommonRancherSettings
from ranchstack.program.layers.downstream.outputs import BINDINGS, CLUSTER_IDS
from ranchstack.program.layers.projects.outputs import MEMBERS, PROJECT_IDS
from ranchstack.program.outputs import Outputs

from .outputs import ROLE_IDS

_GLOBAL_ID = "gr-"


async def require_unbound(rancher: RancherAccess, settings: CommonRancherSettings, own_outputs: Outputs) -> None:
    # A global role is another resource, so a role that becomes one is deleted too.
    staying = {name for name, role in settings.roles.items() if role.context != "global"}
    deployed = ROLE_IDS.entries(own_outputs)
    leaving = {name: id_ for name, id_ in deployed.items() if name not in staying and not id_.startswith(_GLOBAL_ID)}

    async def problems(api: RancherApi) -> list[Problem]:
        deleted_first, found = set(_bindings_in(own_outputs)), []
        for name, role_id in leaving.items():
            bound = [
                one["id"]
                for place in ("cluster", "project")
                for one in await api.find(f"{place}roletemplatebindings", roleTemplateId=role_id)
                if (one[f"{place}Id"], one["name"]) not in deleted_first
            ]
            if bound:
                reason = f"Rancher still has bindings of it, such as {bound[0]}, and could not delete them without it"
                fix = "Put the role back, remove its bindings and run `up`, then remove the role."
                found.append(Problem(f"rancher.roles.{name}", f"{reason}. {fix}"))
        return found

    if leaving and (found := await ask(rancher, "Rancher lists the bindings of removed roles", problems, None)):
        raise Refused(found)


def _bindings_in(own_outputs: Outputs) -> Iterator[tuple[str, str]]:
    """Yield the place's id and the name of each binding in this stack. The engine deletes these before the role."""
    for cluster, cluster_id in CLUSTER_IDS.entries(own_outputs).items():
        yield from ((cluster_id, name) for name in BINDINGS.entry(own_outputs, cluster) or ())
        members = MEMBERS.entry(own_outputs, cluster) or {}
        for project, project_id in (PROJECT_IDS.entry(own_outputs, cluster) or {}).items():
            yield from ((project_id, name) for name in members.get(project, ()))
