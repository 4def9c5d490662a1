"""What the operator and its objects are called. Every command loads this, so it imports no client."""

import base64

NAMESPACE, API_VERSION = "cattle-resources-system", "resources.cattle.io/v1"
REPOSITORY = "https://charts.rancher.io"
SCHEDULE = "rancher-scheduled"
ENCRYPTION, ENCRYPTION_FILE = "rancher-backup-encryption", "encryption-provider-config.yaml"
ENCRYPTION_OUTPUT = "rancherBackupEncryption"
CLUSTERS = "clusters.management.cattle.io"


def encoded_ca(pem: str) -> str:
    """As the operator takes an endpoint's CA."""
    return base64.b64encode(pem.encode()).decode()
