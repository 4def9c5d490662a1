"""Reads the operator's Backup objects. Commands import this too, so it loads no provider SDK."""

from lightkube.generic_resource import create_global_resource

from ...errors import NotReady
from ...kube import reader
from ...kube.status import condition

BACKUP = create_global_resource("resources.cattle.io", "v1", "Backup", "backups")


async def require_backup(cluster: reader.Reader, name: str) -> str:
    """Return the name of the file that a Backup wrote last. Raise `NotReady` if it fails or has not run."""
    backup = await cluster.get_global(BACKUP, name)
    # Ready stays true once any backup has succeeded. This condition is there only while the newest one fails.
    if failure := condition(backup, "Reconciling").get("message"):
        raise NotReady(f"Backup {name} fails: {failure}")
    status = backup.get("status", {})
    if not status.get("lastSnapshotTs"):
        raise NotReady(f"Backup {name} has not been taken yet")
    return str(status.get("filename", ""))
