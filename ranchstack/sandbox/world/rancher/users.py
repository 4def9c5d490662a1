"""Simulates users, and the passwords of the local ones."""

from ..assumptions import Assumptions
from ..documents import Document, random_name
from . import norman
from .collection import Caller, Collection, require
from .errors import RancherError
from .logins import Logins, provider_of
from .settings import Settings
from .tokens import Tokens


class Users(Collection):
    schema = "user"
    writes = ("POST", "PUT", "DELETE")

    def __init__(self, settings: Settings, tokens: Tokens, first_password: str) -> None:
        super().__init__()
        self._settings, self._tokens = settings, tokens
        self.logins = Logins()
        admin = self._add_user(f"user-{random_name()}", "admin")
        admin["labels"] = {"authz.management.cattle.io/bootstrapping": "admin-user"}
        self._passwords = {admin["id"]: first_password}
        self.actions["setpassword"] = self._set_password

    def assume(self, assumed: Assumptions) -> None:
        """Add the users that the settings name, as if they had all signed in before."""
        for user_id in set(assumed.user_ids) - self.objects.keys():
            self._add_user(user_id, user_id)
        for username in assumed.usernames:
            if not self.where(username=username):
                self._add_user(f"u-{random_name()}", username)

    def ensure(self, principal_id: str) -> Document:
        """Return a principal's user. Rancher creates one at its first sign-in or binding."""
        for user in self.objects.values():
            if principal_id in user["principalIds"]:
                return user
        user_id = f"u-{norman.hashed_name(principal_id)}"
        return self.add(user_id, {"enabled": True, "principalIds": [principal_id, f"local://{user_id}"]})

    async def delete_from(self, provider: str) -> None:
        """Delete a provider's users. One that also has a password only loses its principal."""
        for user in self.where():
            kept = [principal for principal in user["principalIds"] if provider_of(principal) != provider]
            if kept != user["principalIds"] and user["id"] not in self._passwords:
                await self.delete(user)
            user["principalIds"] = kept

    def create(self, body: Document, caller: Caller) -> Document:
        require(body, "username", "password")
        if self.where(username=body["username"]):
            raise RancherError(422, "Username is already in use.")
        self._require_strong(body["password"])
        user = self._add_user(f"u-{random_name()}", body["username"])
        self._passwords[user["id"]] = body["password"]
        user |= {"name": body.get("name") or "", "creatorId": caller.user_id}
        return user

    async def delete(self, stored: Document) -> None:
        await super().delete(stored)
        for token in self._tokens.where(userId=stored["id"]):
            await self._tokens.delete(token)

    def is_enabled(self, user_id: str) -> bool:
        return user_id in self.objects and self.objects[user_id].get("enabled") is not False

    def check_password(self, username: str, password: str) -> str:
        """Verify the password, and return the user's id."""
        for user in self.where(username=username):
            if password and self._passwords.get(user["id"]) == password:
                return str(user["id"])
        raise RancherError(401, "authentication failed")

    def _add_user(self, user_id: str, username: str) -> Document:
        fields = {"username": username, "name": username, "enabled": True, "principalIds": [f"local://{user_id}"]}
        return self.add(user_id, {**fields, "state": "active"})

    def _set_password(self, user: Document, body: Document, caller: Caller) -> Document:
        self._require_strong(body.get("newPassword") or "")
        self._passwords[user["id"]] = body["newPassword"]
        return user

    def _require_strong(self, password: str) -> None:
        if len(password) < (shortest := self._settings.number("password-min-length")):
            raise RancherError(422, f"Password must be at least {shortest} characters")
