"""Refuses updates that Rancher would accept, but that would harm an RKE2 cluster in its current state."""

import pulumi
from pulumi import Resource

from ..access import RancherAccess
from ..errors import Problem, Refused
from ..kube.values import lookup
from ..rancher.api import RancherApi
from ..rancher.asking import ask
from . import rollout
from .nodes import Ec2Nodes
from .operations import cluster_path, control_plane_path
from .settings import Rke2Settings


async def require_safe_update(
    rancher: RancherAccess,
    name: str,
    settings: Rke2Settings,
    *,
    unchanged: bool,
    setting: str = "settings",
    resource: Resource | None = None,
) -> None:
    """Raise `Refused` if the cluster must not be updated to `settings` now. Await it before creating the cluster."""
    if unchanged and pulumi.runtime.is_dry_run():  # so that `drift` works at any time
        return
    step = f"Rancher shows cluster {name}"
    if found := await ask(rancher, step, lambda api: update_problems(api, name, settings, setting), resource):
        raise Refused(found)


async def update_problems(api: RancherApi, name: str, settings: Rke2Settings, setting: str) -> list[Problem]:
    cluster = await api.get_if_shown(cluster_path(name))
    if cluster is None:
        return []
    problems = []
    # The provider has no field for this request, so any update removes it. Rancher then leaves the cluster paused.
    if request := lookup(cluster, "spec.rkeConfig.rotateEncryptionKeys"):
        status = (await api.get_if_shown(control_plane_path(name)) or {}).get("status") or {}
        begun = lookup(status, "rotateEncryptionKeys.generation", 0) == request.get("generation", 0)
        if not begun or status.get("rotateEncryptionKeysPhase") not in ("Done", "Failed"):
            reason = f"Rancher is rotating the encryption keys of {name}, and an update would stop that half way."
            problems.append(Problem(setting, f"{reason} Run `up` again once the cluster is active."))
    running = {pool for pool, fields in rollout.pools_of(cluster["spec"]).items() if fields.get("etcdRole")}
    kept = {one.name for one in settings.nodes.etcd_placements} if isinstance(settings.nodes, Ec2Nodes) else set()
    if running and running.isdisjoint(kept) and await rollout.has_run(api, name):
        reason = f"would remove every etcd pool at once ({', '.join(sorted(running))}), and with them all data."
        problems.append(Problem(f"{setting}.nodes", f"{reason} Move in several runs, each of which keeps one of them."))
    return problems
