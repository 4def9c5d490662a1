"""What the outputs of a stack show of its applied settings, if it was deployed by 0.2.0 and so has no record.

This reads a format that no longer changes. A new layer or kind needs nothing here.
"""

from ranchstack.components.aws import s3_endpoint

from ..layers.backups import outputs as backups
from ..layers.backups.record import without_account
from ..layers.cluster import outputs as cluster
from ..layers.cluster.aks import outputs as aks
from ..layers.cluster.rke2 import outputs as rke2
from ..layers.downstream import outputs as downstream
from ..layers.gitops import outputs as gitops
from ..layers.rancher import outputs as rancher
from ..outputs import Outputs
from ..stacks import Part
from .snapshot import Snapshot


def shown_by(outputs: Outputs) -> dict[Part, Snapshot]:
    sections = {
        Part("backups"): _backups(outputs),
        Part("cluster"): _cluster(outputs),
        Part("rancher"): _rancher(outputs),
    }
    for name, kind in downstream.DOWNSTREAM_KINDS.entries(outputs).items():
        ranges = downstream.DOWNSTREAM_RANGES.entry(outputs, name) or ()
        network = dict(zip(("clusterCidr", "serviceCidr"), ranges, strict=False))
        sections[Part("downstream", name)] = {"kind": kind, "network": network}
    for name in {**gitops.FLUX_GENERATIONS.entries(outputs), **gitops.HARNESS_DELEGATES.entries(outputs)}:
        sections[Part("gitops", name)] = _gitops(outputs, name)
    return {part: {part.layer: section} for part, section in sections.items() if section is not None}


def _backups(outputs: Outputs) -> Snapshot | None:
    bucket, folders = backups.BUCKET.get(outputs), backups.FOLDERS.get(outputs)
    if not (bucket and folders):
        return {} if bucket else None
    source, folder = next(iter(folders.items()))
    region, endpoint = backups.REGIONS.of(outputs)[source], backups.ENDPOINTS.of(outputs)[source]
    if folder == source:
        return {"kind": "managed", "bucket": without_account(bucket), "region": region}
    place = {"folder": folder.rpartition("/")[0], "endpoint": None if endpoint == s3_endpoint(region) else endpoint}
    return {"kind": "existing", "bucket": bucket, "region": region, **place}


def _cluster(outputs: Outputs) -> Snapshot | None:
    if rke2.SERVER_COUNT.is_in(outputs):
        return {"kind": "rke2", "servers": {"count": int(rke2.SERVER_COUNT.of(outputs))}}
    if aks.RESOURCE_GROUP.is_in(outputs):
        return {"kind": "aks", "network": dict(aks.ADDRESS_RANGES.get(outputs) or {})}
    return {"kind": "existing"} if cluster.CLUSTER_IDENTIFIER.get(outputs) == "existing" else None


def _rancher(outputs: Outputs) -> Snapshot | None:
    if not rancher.API_TOKEN.is_in(outputs):
        return None
    if not rancher.ADMIN_PASSWORD.is_in(outputs):
        return {"kind": "existing", "url": rancher.RANCHER_URL.of(outputs)}
    return {"kind": "installed", "backup": {} if rancher.BACKUP_VERSION.is_in(outputs) else None}


def _gitops(outputs: Outputs, name: str) -> Snapshot:
    generation, namespace = gitops.FLUX_GENERATIONS.entry(outputs, name), gitops.FLUX_NAMESPACES.entry(outputs, name)
    return {
        "flux": {"kind": int(generation), "namespace": namespace} if generation else None,
        "harness": {} if name in gitops.HARNESS_DELEGATES.entries(outputs) else None,
    }
