"""Refuses to delete a role that a project's member still has. Rancher could then never delete that binding."""

from ranchstack.components.access import RancherAccess
from ranchstack.components.errors import Problem, Refused
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.asking import ask
from ranchstack.components.rancher.common import CommonRancherSettings
from ranchstack.program.layers.projects.outputs import MEMBERS, PROJECT_IDS
from ranchstack.program.outputs import Outputs

from .outputs import ROLE_IDS


async def require_unbound(rancher: RancherAccess, settings: CommonRancherSettings, own_outputs: Outputs) -> None:
    # A global role is another resource, so a role that becomes one is deleted too.
    staying = {name for name, role in settings.roles.items() if role.context != "global"}
    leaving = {id_: name for name, id_ in ROLE_IDS.entries(own_outputs).items() if name not in staying}
    leaving = {id_: name for id_, name in leaving.items() if not id_.startswith("gr-")}

    async def problems(api: RancherApi) -> list[Problem]:
        deleted_first, found = _bindings_in(own_outputs), []
        for role_id, name in leaving.items():
            listed = await api.find("projectroletemplatebindings", roleTemplateId=role_id)
            if bound := [one["id"] for one in listed if (one["projectId"], one["name"]) not in deleted_first]:
                reason = f"Rancher still has it in {len(bound)} project bindings, such as {bound[0]}"
                fix = "Put the role back, remove those members and run `up`, then remove the role."
                found.append(Problem(f"rancher.roles.{name}", f"{reason}, and could not delete them without it. {fix}"))
        return found

    if leaving and (found := await ask(rancher, "Rancher lists the bindings of removed roles", problems, None)):
        raise Refused(found)


def _bindings_in(own_outputs: Outputs) -> set[tuple[str, str]]:
    """Return the project's id and the name of each binding in this stack. The engine deletes these before the role."""
    return {
        (project_id, name)
        for cluster, ids in PROJECT_IDS.entries(own_outputs).items()
        for project, project_id in ids.items()
        for name in (MEMBERS.entry(own_outputs, cluster) or {}).get(project, ())
    }
