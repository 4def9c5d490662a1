"""Verifies that a key has the permissions that snapshots need. Otherwise only a restore would find the bucket empty."""

from typing import Any

from ..errors import Refused
from .client import BucketClient, Denied

_FOLDER_ACTIONS = {"put": "write to", "get": "read from", "delete": "delete from"}


class KeyCheck(BucketClient):
    def refusals(self, folder: str) -> dict[str, str | None]:
        """Map list, put, get and delete to the service's error code, or to `None`. If put fails, get is not tried."""
        key = f"{folder}/.ranchstack-check"
        found = {"list": self._listing_refusal(), "put": self._refusal("put_object", Key=key)}
        if not found["put"]:
            found["get"] = self._refusal("get_object", Key=key)
        return found | {"delete": self._refusal("delete_object", Key=key)}

    def require_permissions(self, folder: str) -> None:
        """Raise `Refused` if a permission is missing, and `NotReady` if the service does not answer."""
        for action, code in self.refusals(folder).items():
            self._require("list" if action == "list" else f"{_FOLDER_ACTIONS[action]} the folder {folder} of", code)

    def require_listing(self) -> None:
        """Verify only the permission to list, which writes nothing."""
        self._require("list", self._listing_refusal())

    def _listing_refusal(self) -> str | None:
        """List with no prefix, as RKE2 does."""
        return self._refusal("list_objects", MaxKeys=1)

    def _refusal(self, operation: str, **parameters: Any) -> str | None:
        try:
            self.call(operation, **parameters)
        except Denied as denial:
            return str(denial)
        return None

    def _require(self, action: str, refusal: str | None) -> None:
        if refusal:
            raise Refused.because(
                "backups.bucket",
                f"the key in backupAccessKey cannot {action} {self.bucket} at {self.endpoint} ({refusal}). Check the "
                "region, the key and its permissions, or set backups.verify to false if only the nodes may use it.",
            )
