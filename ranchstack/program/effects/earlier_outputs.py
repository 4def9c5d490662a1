"""What the outputs of a stack with no record show of the settings that it last applied."""

from collections.abc import Mapping
from typing import Any

from ranchstack.components.aws import s3_endpoint

from ..layers import Part
from ..published import DOWNSTREAM_KINDS, DOWNSTREAM_RANGES, MANAGEMENT, RANCHER, SNAPSHOTS
from .snapshot import Snapshot, without_account


def shown_by(outputs: Mapping[str, Any]) -> dict[Part, Snapshot]:
    sections = {
        Part("backups"): _backups(outputs),
        Part("cluster"): _cluster(outputs),
        Part("rancher"): _rancher(outputs),
    }
    for name, kind in outputs.get(DOWNSTREAM_KINDS, {}).items():
        ranges = zip(("clusterCidr", "serviceCidr"), outputs.get(DOWNSTREAM_RANGES, {}).get(name, ()), strict=False)
        sections[Part("downstream", name)] = {"kind": kind, "network": dict(ranges)}
    for name in {**outputs.get("fluxVersions", {}), **outputs.get("harnessDelegates", {})}:
        sections[Part("gitops", name)] = _gitops(outputs, name)
    return {part: {part.layer: section} for part, section in sections.items() if section is not None}


def _backups(outputs: Mapping[str, Any]) -> Snapshot | None:
    bucket, folders = outputs.get("backupBucket"), outputs.get(SNAPSHOTS.keys["folder"])
    if not (bucket and folders):
        return {} if bucket else None
    writer, folder = next(iter(folders.items()))
    region, endpoint = (outputs[SNAPSHOTS.keys[name]][writer] for name in ("region", "endpoint"))
    if folder == writer:
        return {"kind": "managed", "bucket": without_account(bucket), "region": region}
    place = {"folder": folder.rpartition("/")[0], "endpoint": None if endpoint == s3_endpoint(region) else endpoint}
    return {"kind": "existing", "bucket": bucket, "region": region, **place}


def _cluster(outputs: Mapping[str, Any]) -> Snapshot | None:
    if "serverCount" in outputs:
        return {"kind": "rke2", "servers": {"count": int(outputs["serverCount"])}}
    if "resourceGroup" in outputs:
        return {"kind": "aks", "network": dict(outputs.get("addressRanges", {}))}
    return {"kind": "existing"} if outputs.get(MANAGEMENT.keys["identifier"]) == "existing" else None


def _rancher(outputs: Mapping[str, Any]) -> Snapshot | None:
    if RANCHER.keys["token"] not in outputs:
        return None
    if "adminPassword" not in outputs:
        return {"kind": "existing", "url": outputs[RANCHER.keys["url"]]}
    return {"kind": "installed", "backup": {} if "rancherBackupVersion" in outputs else None}


def _gitops(outputs: Mapping[str, Any], name: str) -> Snapshot:
    flux: Snapshot = {"kind": int(outputs.get("fluxGenerations", {}).get(name, 2))}
    if namespace := outputs.get("fluxNamespaces", {}).get(name):
        flux["namespace"] = namespace
    return {
        "flux": flux if name in outputs.get("fluxVersions", {}) else None,
        "harness": {} if name in outputs.get("harnessDelegates", {}) else None,
    }
