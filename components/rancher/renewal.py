"""Renews a token by replacing its resource. The old token is left to expire, so that consumers have time."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

import pulumi
from pulumi import Output, Resource, ResourceOptions

from ..errors import NotReady, Refused
from ..outputs import after, resolved
from ..readiness import until
from .api import TokenRefused
from .tokens import EXPIRED

# This returns the time from which a token, or a kubeconfig, is renewed.
Ask = Callable[[str], Awaitable[datetime | None]]

_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Issued:
    """A token or a kubeconfig as the last `up` left it. Without one, nothing is renewed."""

    secret: str = field(repr=False)
    renew_from: datetime | None = None
    renew: Literal["when-due", "now", "later"] = "when-due"
    """`later` is for a run under one of Pulumi's own plans, which cannot contain a new token."""
    due_by: datetime | None = None
    """The time of a saved plan. A token that fell due after it was not reviewed, and waits for the next plan."""


class Renewal:
    """One token's renewal in one run. Call `decide()`, create the resource with `options()`, and use `result()`."""

    due = False
    renew_from: datetime | None = None
    """When to renew the token that this run leaves, or None if it never expires."""

    def __init__(self, what: str, last: Issued | None, resource: Resource) -> None:
        self._what, self._resource, self.last = what, resource, last
        self.renew_from = last.renew_from if last else None

    @property
    def expired(self) -> bool:
        return self.renew_from == EXPIRED

    async def decide(self, ask: Ask) -> None:
        if self.last is None:
            return
        self.renew_from = await self._asked(ask, self.last.secret)
        self.due = self.last.renew == "now" or bool(self.renew_from and self.renew_from <= datetime.now(UTC))
        if self.due and self.last.renew == "later":
            fix = "A saved plan cannot contain a new token: run `up` once without one."
            if self.expired:
                raise Refused.because("--plan", f"{self._what} has expired or was deleted. {fix}")
            pulumi.log.warn(f"It is time to renew {self._what}. {fix}", self._resource)
            self.due = False
        elif self.due and self.last.due_by and self.renew_from and self.renew_from > self.last.due_by:
            pulumi.log.warn(f"It is time to renew {self._what}. The next plan will show that.", self._resource)
            self.due = False
        elif self.expired:
            pulumi.log.warn(f"Rancher no longer accepts {self._what}. `up` creates a new one.", self._resource)

    def options(self, *triggers: str) -> ResourceOptions:
        """Return options under which the inputs in `triggers` change only for a renewal."""
        if self.due:
            return ResourceOptions(replace_on_changes=list(triggers))
        return ResourceOptions(ignore_changes=list(triggers))

    async def result(self, secret: Output[str], source: Resource, ask: Ask) -> Output[str]:
        if pulumi.runtime.is_dry_run():
            # With an unknown credential a provider compares nothing, and the preview would hide every real change.
            return Output.secret(after(self.last.secret, source)) if self.last and self.due else secret
        now = await resolved(secret)
        if not (self.last and self.last.secret == now and self.renew_from):
            self.renew_from = await self._asked(ask, now)
        return secret

    async def _asked(self, ask: Ask, secret: str) -> datetime | None:
        if not pulumi.runtime.is_dry_run():
            step = f"Rancher shows {self._what}"
            return await until(step, lambda: ask(secret), seconds=_TIMEOUT_SECONDS, resource=self._resource)
        try:
            return await ask(secret)
        except (NotReady, TokenRefused):  # this run may be the one that repairs Rancher, or the API token
            return self.renew_from
