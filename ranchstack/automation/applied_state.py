"""What the resources in a state show of the settings that created them, as far as a change of those can do harm."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ranchstack.components.cluster.rke2.releases import counts_s3_apart
from ranchstack.components.gitops.followed import followed
from ranchstack.components.kube.values import lookup
from ranchstack.components.reading import load_yaml
from ranchstack.program.effects.snapshot import DEFAULT_STORE, Snapshot
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.backups.record import without_account
from ranchstack.program.layers.downstream.record import default_ingress
from ranchstack.program.stacks import Part

from .pulumi_cli.state import Resource, State, name_of

Named = Mapping[str, Resource]

_ROLES = ("controlPlane", "etcd", "worker")


def shown_by_resources(state: State, skip: Collection[Part]) -> dict[Part, Snapshot]:
    """A part is there only if its main resource is. What is secret or absent is left out, and so counts as unknown."""
    parts: dict[Part, dict[str, Resource]] = {}
    for resource in state:
        layer, _, rest = name_of(resource).partition(".")
        if layer in LAYERS and rest and not resource.get("delete"):
            cluster, _, inner = rest.partition(".") if LAYERS[layer].per_cluster else (None, "", rest)
            parts.setdefault(Part(layer, cluster), {})[inner] = resource
    readers = {
        "backups": _backups,
        "cluster": _cluster,
        "rancher": _rancher,
        "downstream": _downstream,
        "gitops": _gitops,
    }
    found = {part: shown for part, named in parts.items() if part not in skip and (shown := readers[part.layer](named))}
    for part, shown in found.items():
        store = _token_store(parts.get(Part(part.layer, "serverTokens"), {}))
        if store and "backups" in shown:
            shown["backups"]["tokenStore"] = store
        elif store and part.layer == "downstream":
            shown[DEFAULT_STORE] = store
    return found


def _inputs(named: Named, name: str) -> dict[str, Any]:
    return dict(named.get(name, {}).get("inputs") or {})


def _picked(inputs: Any, **paths: str) -> Snapshot:
    values = {key: lookup(inputs, path) for key, path in paths.items()}
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}


def _decoded(inputs: Any, path: str) -> Any:
    """We write JSON, and a refresh may bring it back as YAML."""
    with suppress(ValueError):
        return load_yaml(_picked(inputs, text=path).get("text", ""))
    return None


def _interval(inputs: Any, path: str) -> Snapshot:
    """Read the hours back from a cron schedule of ours."""
    cron = re.fullmatch(r"0 (?:0|\*/(\d+)) \* \* \*", str(lookup(inputs, path)))
    return {"intervalHours": int(cron[1] or 24)} if cron else {}


def _under(named: Named, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    return ((name.removeprefix(prefix), _inputs(named, name)) for name in named if name.startswith(prefix))


def _backups(named: Named) -> Snapshot | None:
    if not (bucket := _inputs(named, "bucket").get("bucket")):
        return None
    rule: Any = next(iter(_inputs(named, "expiry").get("rules", [])), {})
    own = _picked(named["bucket"], region="outputs.region") | _picked(
        rule, oldVersionDays="noncurrentVersionExpiration.noncurrentDays"
    )
    return {"backups": {"kind": "managed", "bucket": without_account(bucket), **own}} | _account(named)


def _account(named: Named) -> Snapshot:
    accounts = _decoded(_inputs(named, "aws"), "allowedAccountIds")
    return {"aws": {"accountId": accounts[0]}} if accounts else {}


def _token_store(named: Named) -> Snapshot:
    if "aws" in named:
        return {"kind": "parameterStore", **_picked(_inputs(named, "aws"), region="region")}
    return {"kind": "keyVault"} if "azure" in named else {}


def _cluster(named: Named) -> Snapshot | None:
    return _aks(named) if "aks" in named else _rke2(named) if "server-0" in named else None


def _aks(named: Named) -> Snapshot:
    aks, counts = _inputs(named, "aks"), {"minCount": "minCount", "maxCount": "maxCount"}
    network = _picked(aks, podCidr="networkProfile.podCidr", serviceCidr="networkProfile.serviceCidr")
    if subnet := _inputs(named, "subnet"):
        network |= {"subnetId": None, "subnetCidr": subnet["addressPrefixes"][0]}
    else:
        network |= _picked(aks, subnetId="defaultNodePool.vnetSubnetId")
    own = {
        "kind": "aks",
        **_picked(aks, location="location", dnsPrefix="dnsPrefix", workloadIdentity="workloadIdentityEnabled"),
        "network": network,
        "systemPool": _picked(aks.get("defaultNodePool"), **counts),
        "userPools": {name: _picked(pool, **counts) for name, pool in _under(named, "pool.")},
        "entra": {} if aks.get("azureActiveDirectoryRoleBasedAccessControl") else None,
    }
    if logs := _inputs(named, "logs"):
        own["logAnalytics"] = {"workspaceId": None, **_picked(logs, retentionDays="retentionInDays")}
    return {"cluster": own, "azure": _picked(_inputs(named, "azure"), subscriptionId="subscriptionId")}


def _rke2(named: Named) -> Snapshot:
    count = sum(number.isdigit() for number, _ in _under(named, "server-"))
    vpc = _inputs(named, "vpc")
    own = {
        "kind": "rke2",
        **_picked(_inputs(named, "aws"), region="region"),
        "servers": _picked(_inputs(named, "server-0"), diskGib="rootBlockDevice.volumeSize"),
        "network": {"kind": "new", **_picked(vpc, cidr="cidrBlock")} if vpc else {"kind": "existing"},
    }
    found = {"cluster": own} | _account(named)
    plan = _decoded(_inputs(named, "plan"), "insecureValue")
    if kept := lookup(plan, "config.etcd-snapshot-retention"):
        found["backups"] = {"retention": kept if counts_s3_apart(plan["version"]) else kept // count}
        found["backups"] |= _interval(plan, "config.etcd-snapshot-schedule-cron")
    return found


def _rancher(named: Named) -> Snapshot | None:
    if "rancher" not in named:
        return None
    schedule = _inputs(named, "backup.schedule")
    backup = _picked(schedule, retention="spec.retentionCount", resourceSet="spec.resourceSetName")
    backup |= _interval(schedule, "spec.schedule")
    own: Snapshot = {"kind": "installed", "backup": backup if "backup.key" in named else None}
    if record := _inputs(named, "zone.record"):
        own["dns"] = {"record": True, **_picked(record, zoneId="zoneId")}
    return {"rancher": own}


def _downstream(named: Named) -> Snapshot | None:
    if "cluster" not in named:
        return None
    config = _inputs(named, "cluster").get("rkeConfig") or {}
    if named["cluster"]["type"].endswith(":ClusterV2"):
        return _rke2_cluster(named, config)
    return _rke1_cluster(named, config) if config else {"downstream": {"kind": "imported"}}


def _rke2_cluster(named: Named, config: Mapping[str, Any]) -> Snapshot:
    own: Snapshot = {"kind": "rke2"}
    if flags := _decoded(config, "machineGlobalConfig"):
        ranges = _picked(flags, clusterCidr="cluster-cidr", serviceCidr="service-cidr", clusterDns="cluster-dns")
        ingress = flags.get("ingress-controller") or default_ingress(_inputs(named, "cluster").get("kubernetesVersion"))
        own |= {"cloudProvider": flags.get("cloud-provider-name"), "ingress": ingress, "network": ranges}
    if "etcd" in config and isinstance(pools := config.get("machinePools") or [], list):
        own["nodes"] = _nodes(named, {pool["name"]: pool for pool in pools})
    if not lookup(config, "etcd.s3Config"):
        return {"downstream": own}
    schedule = _picked(config, retention="etcd.snapshotRetention") | _interval(config, "etcd.snapshotScheduleCron")
    return {"downstream": own, "backups": schedule}


def _rke1_cluster(named: Named, config: Mapping[str, Any]) -> Snapshot:
    ranges = _picked(
        config,
        clusterCidr="services.kubeController.clusterCidr",
        serviceCidr="services.kubeController.serviceClusterIpRange",
        clusterDns="services.kubelet.clusterDnsServer",
    )
    own = {"kind": "rke1", "network": ranges, "nodes": _nodes(named, dict(_under(named, "pool.")))}
    if not lookup(config, "services.etcd.backupConfig.s3BackupConfig"):
        return {"downstream": own}
    schedule = lookup(config, "services.etcd.backupConfig")
    return {"downstream": own, "backups": _picked(schedule, retention="retention", intervalHours="intervalHours")}


def _nodes(named: Named, placed: Mapping[str, Any]) -> Snapshot:
    """`placed` are Rancher's pools, each of which is one zone's share of ours."""
    if not placed:
        return {"kind": "custom"}
    pools: dict[str, Snapshot] = {}
    for name, pool in placed.items():
        roles = [role for role in _ROLES if pool.get(role) or pool.get(f"{role}Role")]
        ours = pools.setdefault(name.rpartition("-")[0], {"roles": roles, "count": 0})
        ours["count"] += int(pool.get("quantity", 0))
    machine = next((inputs for name in named if "amazonec2Config" in (inputs := _inputs(named, name))), {})
    place = _picked(machine, region="amazonec2Config.region", vpcId="amazonec2Config.vpcId")
    return {"kind": "ec2", "pools": pools, **place}


def _gitops(named: Named) -> Snapshot | None:
    own: Snapshot = {"harness": {}} if "harness.account" in named else {}
    for generation, chart in ((1, "flux"), (2, "flux2-sync")):
        if release := _inputs(named, chart):
            source = followed(release.get("values") or {})
            # Values that are still encrypted show no repository.
            own["flux"] = {
                "kind": generation,
                **_picked(release, namespace="namespace"),
                **(source if source["url"] != "/" else {}),
            }
    return {"gitops": own} if own else None
