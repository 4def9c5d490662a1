"""Adds Rancher's defaults to an RKE1 configuration. The provider reads them back, so they can show as a change."""

from ..documents import Document, dig

CONFIG = "rancherKubernetesEngineConfig"

# A block's defaults apply only if the request has that block.
_DEFAULTS: Document = {
    "addonJobTimeout": 45,
    "ignoreDockerVersion": True,
    "authentication": {"strategy": "x509"},
    "ingress": {"provider": "nginx", "defaultBackend": True, "defaultIngressClass": True},
    "monitoring": {"provider": "metrics-server", "replicas": 1},
    "network": {"plugin": "canal"},
    "upgradeStrategy": {
        "maxUnavailableControlplane": "1",
        "maxUnavailableWorker": "10%",
        "nodeDrainInput": {"gracePeriod": -1, "ignoreDaemonSets": True, "timeout": 120},
    },
    "services": {
        "etcd": {
            "creation": "12h",
            "retention": "72h",
            "snapshot": False,
            "backupConfig": {"enabled": True, "intervalHours": 12, "retention": 6, "timeout": 300},
        },
        "kubeApi": {"serviceNodePortRange": "30000-32767"},
    },
}


def completed(config: Document) -> Document:
    return _filled(config, _DEFAULTS) | {"enableCriDockerd": True}


def s3_of(spec: Document | None) -> Document:
    return dig(spec, CONFIG, "services", "etcd", "backupConfig", "s3BackupConfig") or {}


def _filled(given: Document, defaults: Document) -> Document:
    filled = dict(given)
    for field, default in defaults.items():
        if not isinstance(default, dict):
            filled.setdefault(field, default)
        elif isinstance(given.get(field), dict):
            filled[field] = _filled(given[field], default)
    return filled
