import pulumi_random as random
from pulumi import Output, ProviderResource, ResourceOptions

from ranchstack.components import RancherAccess, SnapshotSchedule
from ranchstack.components.downstream.binding_names import BindingHistory, binding_names
from ranchstack.components.downstream.ec2 import NodeCredentials
from ranchstack.components.downstream.imported import ImportedCluster, ImportedClusterArgs
from ranchstack.components.downstream.managed import ManagedCluster, ProvisionedClusterArgs
from ranchstack.components.downstream.rke1 import Rke1Cluster, Rke1ClusterArgs
from ranchstack.components.downstream.rke2 import Rke2Cluster, Rke2ClusterArgs
from ranchstack.components.downstream.security_groups import require_security_groups
from ranchstack.components.downstream.settings import ImportedSettings, Rke1Settings, Rke2Settings
from ranchstack.components.downstream.subjects import known_users
from ranchstack.components.downstream.update_check import require_safe_update
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.provider import rancher_provider

from .. import renewals, takeover
from ..digests import CLUSTER_DIGESTS, cluster_digest, digest
from ..layers import Part
from ..published import DOWNSTREAM, DOWNSTREAM_KINDS, DOWNSTREAM_RANGES, RANCHER, SECRET_MANIFEST_DIGESTS, SNAPSHOTS
from ..versions.upgrades import ETCD_MACHINES, etcd_machines
from ..wiring import Wiring
from .server_tokens import keep_server_tokens

_BINDINGS = "downstreamBindings"
_DEPLOY_TOKENS = "deployTokens"
_SHARES_PROVIDERS = "downstreamSharesProviders"


async def build(wiring: Wiring, part: Part) -> None:
    settings, name = wiring.environment.settings, str(part.cluster)
    own, rancher = settings.downstream[name], await wiring.read(RANCHER)
    await takeover.require_free_name(wiring, part, rancher)
    history = _binding_history(wiring, part)
    await _require_no_objection(wiring, name, rancher, history)
    cluster: ManagedCluster
    if isinstance(own, ImportedSettings):
        args = ImportedClusterArgs(cluster_name=name, settings=own, rancher=rancher, disposable=settings.disposable)
        cluster = ImportedCluster(str(part), args, _shared_providers(wiring, part, rancher))
    else:
        cluster = await _provisioned(wiring, part, own, rancher)
    wiring.export(DOWNSTREAM.keys["identifier"], cluster.cluster_id, name)
    wiring.export(DOWNSTREAM_KINDS, own.kind, name)
    kubeconfig = renewals.issued(wiring, f"{part}.kubeconfig", DOWNSTREAM.keys["kubeconfig"], name)
    token = renewals.issued(wiring, f"{part}.deploy-token", _DEPLOY_TOKENS, name)
    try:
        access = await cluster.activate(last_kubeconfig=kubeconfig, last_deploy_token=token, binding_history=history)
        wiring.publish(DOWNSTREAM, access, name)
    finally:
        if isinstance(own, ImportedSettings) or own.nodes.kind == "custom":
            wiring.export("joinCommands", cluster.join_command, name)
    if isinstance(own, Rke2Settings):
        wiring.export(CLUSTER_DIGESTS, cluster_digest(wiring.environment, name), name)
        # An empty entry replaces the last one, which a run that stops would keep.
        if _manifest_digest(wiring, name) or wiring.previous.values.get(SECRET_MANIFEST_DIGESTS, {}).get(name):
            wiring.export(SECRET_MANIFEST_DIGESTS, _manifest_digest(wiring, name), name)
    if machines := etcd_machines(own):
        wiring.export(ETCD_MACHINES, machines, name)
    wiring.export(_BINDINGS, cluster.binding_grants, name)
    renewals.record(wiring, part, cluster.renewals)
    if cluster.deploy_user:
        wiring.export(_DEPLOY_TOKENS, cluster.deploy_user.token, name)
        wiring.export("deployPasswords", cluster.deploy_user.password, name)
    await keep_server_tokens(wiring, part, cluster, rancher)


async def _require_no_objection(wiring: Wiring, name: str, rancher: RancherAccess, history: BindingHistory) -> None:
    """Hold the settings against Rancher and EC2, before any of this cluster's resources change."""
    own, setting = wiring.environment.settings.downstream[name], f"downstream.{name}"
    user_ids = await known_users(rancher, own.bindings, setting=f"{setting}.bindings")
    if cluster_id := wiring.previous.values.get(DOWNSTREAM.keys["identifier"], {}).get(name):
        await binding_names(rancher, cluster_id, own.bindings, user_ids, history, setting=f"{setting}.bindings")
    if isinstance(own, Rke2Settings):
        await require_safe_update(rancher, name, own, unchanged=_is_unchanged(wiring, name), setting=setting)
    # With no Rancher to ask, this may be `check`, which stays offline.
    if own.kind != "imported" and own.nodes.kind == "ec2" and await RancherApi.if_known(rancher):
        await require_security_groups(own.nodes, *_node_key(wiring), f"{setting}.nodes.securityGroups")


def _binding_history(wiring: Wiring, part: Part) -> BindingHistory:
    name, before, settings = str(part.cluster), wiring.previous.values, wiring.environment.settings
    # A cluster that was active before this output existed has bindings, and no record of them.
    was_active = name in before.get(DOWNSTREAM.keys["kubeconfig"], {})
    return BindingHistory(
        grants=before.get(_BINDINGS, {}).get(name, None if was_active else {}),
        adopted=[key for key in settings.downstream[name].bindings if f"{part}.binding.{key}" in settings.adopt],
    )


def _is_unchanged(wiring: Wiring, name: str) -> bool:
    last: str | None = wiring.previous.values.get(CLUSTER_DIGESTS, {}).get(name)
    last_manifest: str = wiring.previous.values.get(SECRET_MANIFEST_DIGESTS, {}).get(name, "")
    return last == cluster_digest(wiring.environment, name) and last_manifest == _manifest_digest(wiring, name)


def _manifest_digest(wiring: Wiring, name: str) -> str:
    """It is kept apart from the cluster's, in a secret output: a digest of a short secret gives the secret away."""
    manifest = wiring.environment.secret_manifests.get(name)
    return digest(manifest) if manifest else ""


async def _provisioned(
    wiring: Wiring, part: Part, own: Rke1Settings | Rke2Settings, rancher: RancherAccess
) -> ManagedCluster:
    settings, name = wiring.environment.settings, str(part.cluster)
    version, rancher_version = own.kubernetes_version or settings.versions.downstream, settings.versions.rancher
    assert version and rancher_version
    manifest = wiring.environment.secret_manifests.get(name)
    common = vars(
        ProvisionedClusterArgs(
            cluster_name=name,
            rancher=rancher,
            snapshots=await wiring.read(SNAPSHOTS, name) if settings.backups else None,
            schedule=settings.backups or SnapshotSchedule(),
            node_credentials=_node_credentials(wiring) if own.nodes.kind == "ec2" else None,
            secret_manifest=Output.secret(manifest) if manifest else None,
            disposable=settings.disposable,
        )
    )
    wiring.export("downstreamVersions", version, name)
    wiring.export(DOWNSTREAM_RANGES, [own.network.cluster_cidr, own.network.service_cidr], name)
    if isinstance(own, Rke1Settings):
        return Rke1Cluster(str(part), Rke1ClusterArgs(settings=own, rancher_version=rancher_version, **common))
    common["unchanged"] = _is_unchanged(wiring, name)
    args = Rke2ClusterArgs(settings=own, kubernetes_version=version, rancher_version=rancher_version, **common)
    return Rke2Cluster(str(part), args, _shared_providers(wiring, part, rancher))


def _shared_providers(wiring: Wiring, part: Part, rancher: RancherAccess) -> ResourceOptions | None:
    """Each provider is a process. A cluster that was deployed with its own keeps them, and its state stays."""
    name, before = str(part.cluster), wiring.previous.values
    if name in before.get(DOWNSTREAM.keys["identifier"], {}) and name not in before.get(_SHARES_PROVIDERS, {}):
        return None
    wiring.export(_SHARES_PROVIDERS, True, name)
    providers: list[ProviderResource] = [
        wiring.shared(
            f"{part.layer}.rancher2",
            lambda logical: rancher_provider(logical, url=rancher.url, ca=rancher.ca_certificate, token=rancher.token),
        )
    ]
    if wiring.environment.settings.downstream[name].local_user:
        providers.append(wiring.shared(f"{part.layer}.random", random.Provider))
    return ResourceOptions(providers=providers)


def _node_key(wiring: Wiring) -> tuple[str, str]:
    secrets = wiring.environment.secrets
    return secrets["nodeAccessKey"].strip(), secrets["nodeSecretKey"].strip()


def _node_credentials(wiring: Wiring) -> NodeCredentials:
    access_key, secret_key = _node_key(wiring)
    return NodeCredentials(access_key=Output.secret(access_key), secret_key=Output.secret(secret_key))
