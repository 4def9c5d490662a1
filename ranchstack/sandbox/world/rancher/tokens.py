"""API tokens, which have secrets and run out."""

import math
import time
from dataclasses import dataclass

from ..documents import Document, random_name, timestamp
from ..scenario import Scenario
from .collection import Caller, Collection
from .errors import RancherError
from .settings import Settings


@dataclass(frozen=True)
class _Grant:
    secret: str
    expires: float


class Tokens(Collection):
    schema = "token"
    writes = ("POST", "DELETE")

    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        super().__init__()
        self._settings, self._scenario = settings, scenario
        self._grants: dict[str, _Grant] = {}

    def issue(self, user_id: str, ttl_ms: int, description: str, prefix: str = "token-") -> Document:
        """The answer holds the secret, which is never shown again. A life of 0 asks for the longest allowed."""
        longest = int(self._settings.value("auth-token-max-ttl-minutes")) * 60_000
        life = min(ttl_ms or math.inf, longest or math.inf, self._scenario.longest_token_seconds() * 1000)
        name, grant = prefix + random_name(), _Grant(random_name(54), time.time() + life / 1000)
        fields = {"name": name, "userId": user_id, "description": description, "enabled": True, "expired": False}
        end = (
            {"ttl": 0, "expiresAt": ""}
            if math.isinf(life)
            else {"ttl": int(life), "expiresAt": timestamp(grant.expires)}
        )
        stored = self.add(name, fields | end)
        self._grants[name] = grant
        return {**stored, "token": f"{name}:{grant.secret}"}

    def authenticate(self, authorization: str, origin: str) -> Caller:
        name, _, secret = authorization.removeprefix("Bearer ").partition(":")
        if name not in self.objects or self._grants[name].secret != secret or self._has_expired(name):
            raise RancherError(401, "must authenticate")
        return Caller(user_id=self.objects[name]["userId"], token_id=name, origin=origin)

    def show(self, stored: Document, caller: Caller | None) -> Document:
        current = caller is not None and caller.token_id == stored["id"]
        return {**stored, "expired": self._has_expired(stored["id"]), "current": current}

    def is_shown_to(self, stored: Document, caller: Caller) -> bool:
        """Not even an administrator sees another user's."""
        return bool(stored["userId"] == caller.user_id)

    def create(self, body: Document, caller: Caller) -> Document:
        issued = self.issue(caller.user_id, body.get("ttl") or 0, body.get("description") or "")
        scope = {"clusterId": body.get("clusterId") or ""}
        self.objects[issued["id"]] |= scope
        return issued | scope

    def _has_expired(self, name: str) -> bool:
        return time.time() >= self._grants[name].expires
