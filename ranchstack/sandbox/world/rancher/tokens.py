"""Simulates API tokens, which have secrets, expire, and are then purged."""

import math
import time
from dataclasses import dataclass

from ..documents import Document, random_name, timestamp
from ..scenario import Scenario
from .collection import Caller, Collection
from .errors import RancherError
from .logins import LOCAL_PROVIDER
from .settings import Settings

EXT = "ext/"
_PURGE_SECONDS = 3600
_FIRST_TO_KNOW_EXT_CALLERS = (2, 15)


@dataclass(frozen=True)
class _Grant:
    secret: str
    expires: float


class _Grants(Collection):
    """Implements what both kinds of token share."""

    writes = ("POST", "DELETE")

    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        super().__init__()
        self._settings, self._scenario = settings, scenario
        self._grants: dict[str, _Grant] = {}

    def is_valid(self, name: str, secret: str) -> bool:
        return name in self.objects and self._grants[name].secret == secret and not self._has_expired(name)

    def secret_of(self, name: str) -> str:
        """Return a token's secret, for a backup. The API never shows it again."""
        return self._grants[name].secret

    def delete_expired(self) -> None:
        for name in list(filter(self._has_expired, self.objects)):
            del self.objects[name]

    def _grant(self, name: str, ttl_ms: int) -> tuple[int, str, str]:
        """Return the TTL, the expiry and the secret. A TTL of 0 requests the longest allowed."""
        longest = self._settings.number("auth-token-max-ttl-minutes") * 60_000
        ttl = min(ttl_ms or math.inf, longest or math.inf, self._scenario.longest_token_seconds() * 1000)
        grant = self._grants[name] = _Grant(random_name(54), time.time() + ttl / 1000)
        return (0, "", grant.secret) if math.isinf(ttl) else (int(ttl), timestamp(grant.expires), grant.secret)

    def _has_expired(self, name: str) -> bool:
        return time.time() >= self._grants[name].expires


class ExtTokens(_Grants):
    """Simulates the newer kind of API key, whose bearer token starts with `ext/`."""

    schema = "ext.cattle.io.token"
    root = "/v1"

    def create(self, body: Document, caller: Caller) -> Document:
        name, asked = f"token-{random_name()}", body.get("spec") or {}
        ttl, expires, secret = self._grant(name, asked.get("ttl") or 0)
        spec = {**asked, "userID": caller.user_id, "ttl": ttl, "enabled": True}
        spec["userPrincipal"] = {"provider": caller.auth_provider}
        metadata = {"name": name, "creationTimestamp": timestamp()}
        stored = self.add(name, {"metadata": metadata, "spec": spec, "status": {"expiresAt": expires}})
        del stored["created"]
        return {**stored, "status": {**stored["status"], "value": secret, "bearerToken": f"{EXT}{name}:{secret}"}}

    def show(self, stored: Document, caller: Caller | None) -> Document:
        return {**stored, "status": {**stored["status"], "expired": self._has_expired(stored["id"])}}

    def is_shown_to(self, stored: Document, caller: Caller) -> bool:
        return bool(stored["spec"]["userID"] == caller.user_id)


class Tokens(_Grants):
    schema = "token"

    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        super().__init__(settings, scenario)
        self.ext = ExtTokens(settings, scenario)
        self._purged = time.time()

    def issue(
        self,
        user_id: str,
        ttl_ms: int,
        description: str,
        prefix: str = "token-",
        *,
        cluster_id: str = "",
        provider: str = LOCAL_PROVIDER,
    ) -> Document:
        """Issue a token. The response contains the secret, which is never shown again."""
        name = prefix + random_name()
        ttl, expires, secret = self._grant(name, ttl_ms)
        fields = {"name": name, "userId": user_id, "description": description, "clusterId": cluster_id or None}
        state = {"enabled": True, "expired": False, "isDerived": True, "ttl": ttl, "expiresAt": expires}
        return {**self.add(name, fields | state | {"authProvider": provider}), "token": f"{name}:{secret}"}

    def session(self, user_id: str, description: str, provider: str = LOCAL_PROVIDER) -> Document:
        ttl_ms = self._settings.number("auth-user-session-ttl-minutes") * 60_000
        issued = self.issue(user_id, ttl_ms, description, provider=provider)
        issued["isDerived"] = self.objects[issued["id"]]["isDerived"] = False
        return issued

    def for_kubeconfig(self, cluster: Document, caller: Caller) -> str:
        """Issue a kubeconfig's token, scoped to the cluster only if that has the authorized endpoint."""
        ttl_ms = self._settings.number("kubeconfig-default-token-ttl-minutes") * 60_000
        scope = cluster["id"] if (cluster.get("localClusterAuthEndpoint") or {}).get("enabled") else ""
        user_id, provider = caller.user_id, caller.auth_provider
        issued = self.issue(
            user_id, ttl_ms, "Kubeconfig token", f"kubeconfig-{user_id}", cluster_id=scope, provider=provider
        )
        return str(issued["token"])

    def authenticate(self, authorization: str, origin: str, cluster_id: str) -> Caller | None:
        """`cluster_id` is that of the cluster in the request's path, if it has one."""
        self._purge()
        name, _, secret = authorization.removeprefix("Bearer ").partition(":")
        if name.startswith(EXT) and self.ext.is_valid(name.removeprefix(EXT), secret):
            spec = self.ext.objects[name.removeprefix(EXT)]["spec"]
            user_id, scope, provider = spec["userID"], spec.get("clusterName"), spec["userPrincipal"]["provider"]
        elif self.is_valid(name, secret):
            stored = self.objects[name]
            user_id, scope, provider = stored["userId"], stored["clusterId"], stored["authProvider"]
            stored["lastUsedAt"] = timestamp()
        else:
            return None
        caller = Caller(user_id=user_id, token_id=name, origin=origin, auth_provider=provider)
        return None if scope and scope != cluster_id else caller

    def admit_caller(self, caller: Caller) -> None:
        minor = tuple(map(int, self._settings.value("server-version").removeprefix("v").split(".")[:2]))
        if caller.token_id.startswith(EXT) and minor < _FIRST_TO_KNOW_EXT_CALLERS:
            raise RancherError(401, "failed to retrieve auth token")

    def show(self, stored: Document, caller: Caller | None) -> Document:
        current = caller is not None and caller.token_id == stored["id"] and not stored["isDerived"]
        return {**stored, "expired": self._has_expired(stored["id"]), "current": current}

    def is_shown_to(self, stored: Document, caller: Caller) -> bool:
        """Not even an administrator sees another user's token."""
        return bool(stored["userId"] == caller.user_id)

    def create(self, body: Document, caller: Caller) -> Document:
        ttl_ms, description = body.get("ttl") or 0, body.get("description") or ""
        scope = body.get("clusterId") or ""
        return self.issue(caller.user_id, ttl_ms, description, cluster_id=scope, provider=caller.auth_provider)

    def _purge(self) -> None:
        """Rancher shows an expired token until its next hourly purge."""
        if time.time() - self._purged >= _PURGE_SECONDS:
            self._purged = time.time()
            self.delete_expired()
            self.ext.delete_expired()
