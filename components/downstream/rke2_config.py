"""Translates our settings into RKE2's config. Rancher silently drops numbers and maps, so none is used."""

import json
from collections.abc import Mapping
from typing import Any

from .audit import AuditLog
from .settings import Rke2Settings

CONTROL_PLANE = {"rke.cattle.io/control-plane-role": "true"}

Config = dict[str, str | bool | list[str]]


def as_yaml(data: Mapping[str, Any]) -> str:
    """Return JSON with sorted keys, which every YAML parser reads the same way."""
    return json.dumps(data, sort_keys=True)


def global_config(settings: Rke2Settings) -> Config:
    network, extra = settings.network, settings.extra_args
    # Under IPVS the cache cannot take over the Service's address, so pods must be told its own.
    resolver = {"cluster-dns": network.node_local_dns} if network.node_local_dns and _uses_ipvs(settings) else {}
    config: Config = {
        "cluster-cidr": network.cluster_cidr,
        "service-cidr": network.service_cidr,
        "cluster-dns": network.dns_address,
        "cloud-provider-name": settings.cloud_provider or "",
        "ingress-controller": settings.ingress or "",
        # For the releases on which Rancher does not know `ingress-controller`.
        "disable": ["rke2-ingress-nginx"] if settings.ingress == "none" else [],
        "kubelet-arg": _arguments(resolver | extra.kubelet),
        "kube-proxy-arg": _arguments(extra.kube_proxy),
        "kube-apiserver-arg": _arguments(_audit_flags(settings.audit_log) | extra.api_server),
        "kube-controller-manager-arg": _arguments(extra.controller_manager),
        "kube-scheduler-arg": _arguments(extra.scheduler),
    }
    if fqdn := settings.authorized_endpoint.fqdn:
        config["tls-san"] = [fqdn.partition(":")[0]]
    return {key: value for key, value in config.items() if value}


def control_plane_config(settings: Rke2Settings) -> Config:
    """Return the control plane's own config. It is separate so that a new audit policy restarts no worker."""
    if settings.audit_log.enabled:
        return {"audit-policy-file": as_yaml(settings.audit_log.policy)}
    # The provider keeps the last selector when given none. This is its default, and RKE2's.
    return {"protect-kernel-defaults": False}


def chart_values(settings: Rke2Settings) -> str | None:
    if not (address := settings.network.node_local_dns):
        return None
    cache = {"enabled": True, "ip_address": address, "ipvs": _uses_ipvs(settings)}
    return as_yaml({"rke2-coredns": {"nodelocal": cache}})


def _uses_ipvs(settings: Rke2Settings) -> bool:
    return settings.extra_args.kube_proxy.get("proxy-mode") == "ipvs"


def _audit_flags(log: AuditLog) -> dict[str, str]:
    flags = {
        "maxage": log.max_age_days,
        "maxbackup": log.max_backups,
        "maxsize": log.max_size_mb,
        "path": log.path,
        "format": log.format,
    }
    return {f"audit-log-{name}": str(value) for name, value in flags.items() if log.enabled and value is not None}


def _arguments(flags: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in sorted(flags.items())]
