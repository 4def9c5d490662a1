from collections.abc import Iterator

from ranchstack.components.downstream.removed_flags import flag_problems
from ranchstack.components.downstream.support import rke1_refusal
from ranchstack.components.errors import Problem

from ..parsing import Parsed
from ..settings import RANCHER_DATA, EnvironmentSettings
from . import needs


def problems(parsed: Parsed) -> Iterator[Problem]:
    settings = parsed.settings
    if settings.downstream and not settings.rancher:
        yield Problem("rancher", "is required by downstream. Set it, with url for a Rancher that you have.")
    if RANCHER_DATA in settings.downstream:
        yield Problem(f"downstream.{RANCHER_DATA}", "is the folder of Rancher's own backups. Choose another name.")
    for name, cluster in settings.downstream.items():
        if cluster.kind == "imported":
            continue
        if not cluster.kubernetes_version and parsed.is_sound(f"downstream.{name}.kubernetesVersion"):
            yield from needs.version(parsed, "downstream", "v1.34.9+rke2r1")
        if version := cluster.kubernetes_version or settings.versions.downstream:
            yield from flag_problems(cluster.extra_args, version, f"downstream.{name}.extraArgs")
        if cluster.nodes.kind == "ec2":
            yield from needs.secret(parsed, "nodeAccessKey", "a machine pool on EC2")
            yield from needs.secret(parsed, "nodeSecretKey", "a machine pool on EC2")
        rancher = settings.versions.rancher
        if cluster.kind == "rke1" and rancher and (refusal := rke1_refusal(rancher)):
            yield Problem(f"downstream.{name}.kind", refusal)
    yield from _shared_local_users(settings)
    yield from _shared_pool_names(settings)


def _shared_pool_names(settings: EnvironmentSettings) -> Iterator[Problem]:
    """Rancher names the MachineDeployments of all RKE2 clusters CLUSTER-POOL, in one namespace."""
    owners: dict[str, str] = {}
    for name, cluster in settings.downstream.items():
        for pool in cluster.nodes.placements if cluster.kind == "rke2" and cluster.nodes.kind == "ec2" else []:
            if (owner := owners.setdefault(f"{name}-{pool.name}", name)) != name:
                yield Problem(
                    f"downstream.{name}.nodes.pools.{pool.name.rpartition('-')[0]}",
                    f"Rancher would give it the same name as a pool of {owner}. Choose another name.",
                )


def _shared_local_users(settings: EnvironmentSettings) -> Iterator[Problem]:
    """Each belongs to one cluster: it is made after that cluster, and goes with it."""
    makers = {cluster.local_user: name for name, cluster in reversed(settings.downstream.items()) if cluster.local_user}
    for name, cluster in settings.downstream.items():
        for key, binding in cluster.bindings.items():
            user = binding.local_user or binding.username
            if user in makers and (binding.username or makers[user] != name):
                yield Problem(
                    f"downstream.{name}.bindings.{key}",
                    f"{user} is the localUser of {makers[user]}, and comes and goes with it. "
                    "Name it with localUser there, and give each other cluster its own.",
                )
