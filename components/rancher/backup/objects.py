"""The operator's objects in the cluster. Commands use them too, so this loads no provider SDK."""

import base64

from lightkube.generic_resource import create_global_resource

from ...errors import NotReady
from ...kube import reader

NAMESPACE, API_VERSION = "cattle-resources-system", "resources.cattle.io/v1"
REPOSITORY = "https://charts.rancher.io"
SCHEDULE = "rancher-scheduled"
ENCRYPTION, ENCRYPTION_FILE = "rancher-backup-encryption", "encryption-provider-config.yaml"
BACKUP = create_global_resource("resources.cattle.io", "v1", "Backup", "backups")


def encoded_ca(pem: str) -> str:
    """As the operator takes an endpoint's CA."""
    return base64.b64encode(pem.encode()).decode()


async def require_backup(cluster: reader.Reader, name: str) -> str:
    """The file that a Backup wrote last."""
    backup = await cluster.get_global(BACKUP, name)
    # Ready stays true once any backup has succeeded. This condition is there only while the newest one fails.
    if failure := reader.condition(backup, "Reconciling").get("message"):
        raise NotReady(f"Backup {name} fails: {failure}")
    status = backup.get("status", {})
    if not status.get("lastSnapshotTs"):
        raise NotReady(f"Backup {name} has not been taken yet")
    return str(status.get("filename", ""))
