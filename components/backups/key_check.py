"""Whether a key can do what snapshots need. Nothing else would tell until a restore finds the bucket empty."""

from ..errors import Refused
from .client import BucketClient, Denied

_DEEDS = {"put": "write to", "get": "read from", "delete": "delete from"}


class KeyCheck(BucketClient):
    def refusals(self, folder: str) -> dict[str, str | None]:
        """For list, put, get and delete: the service's reason, or `None` if it works. Without put, get is left out."""
        probe = f"{folder}/.ranchstack-check"
        found = {"list": self._listing_refusal(), "put": self._refusal("PUT", probe)}
        if not found["put"]:
            found["get"] = self._refusal("GET", probe)
        return found | {"delete": self._refusal("DELETE", probe)}

    def require_rights(self, folder: str) -> None:
        """Raises `Refused` over what the service refuses, and `NotReady` if it does not answer."""
        for right, reason in self.refusals(folder).items():
            self._require(f"{_DEEDS[right]} the folder {folder} of" if right in _DEEDS else right, reason)

    def require_listing(self) -> None:
        """The part that writes nothing."""
        self._require("list", self._listing_refusal())

    def _listing_refusal(self) -> str | None:
        """With no prefix, as RKE2 asks."""
        return self._refusal("GET", query={"max-keys": "1"})

    def _refusal(self, method: str, key: str = "", query: dict[str, str] | None = None) -> str | None:
        try:
            self.request(method, key, query)
        except Denied as denial:
            return str(denial)
        return None

    def _require(self, action: str, refusal: str | None) -> None:
        if refusal:
            raise Refused.because(
                "backups.bucket",
                f"the key in backupAccessKey cannot {action} {self.bucket} at {self.endpoint} ({refusal}). Check the "
                "region, the key and its rights, or set backups.verify to false if only the nodes may use it.",
            )
