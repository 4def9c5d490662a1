"""Builds the operator's encryption config. A backup is a plain archive in which each object is encrypted by type."""

import base64
import json

# Operators before Rancher 2.10 ignore the wildcard, so the types that are known to contain credentials are named too.
_WITH_CREDENTIALS = (
    "secrets",
    "configmaps",
    "authconfigs.management.cattle.io",
    "clusterregistrationtokens.management.cattle.io",
    "clusters.management.cattle.io",
    "clustertemplaterevisions.management.cattle.io",
    "etcdbackups.management.cattle.io",
    "nodes.management.cattle.io",
    "nodetemplates.management.cattle.io",
    "samltokens.management.cattle.io",
    "tokens.management.cattle.io",
    "users.management.cattle.io",
    "clusters.provisioning.cattle.io",
    "rkecontrolplanes.rke.cattle.io",
)


def encryption_config(key: str) -> str:
    """Return a config that encrypts everything. Each file names its key, so `key1` must keep its name."""
    providers = [{"secretbox": {"keys": [{"name": "key1", "secret": base64.b64encode(key.encode()).decode()}]}}]
    # Kubernetes refuses a wildcard in one list with types that it covers.
    rules = [{"resources": list(types), "providers": providers} for types in (_WITH_CREDENTIALS, ["*.*"])]
    kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    return json.dumps({**kind, "resources": rules}, indent=2)


def key_in(config: str) -> bytes:
    return base64.b64decode(json.loads(config)["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"])
