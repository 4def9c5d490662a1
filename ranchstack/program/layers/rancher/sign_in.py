"""Enables, switches or disables Rancher's identity provider."""

from collections.abc import Callable
from functools import partial

import pulumi
from pulumi import Output, ResourceOptions

from ranchstack.components.access import RancherAccess
from ranchstack.components.auth import checks
from ranchstack.components.auth.provider import RancherAuth, RancherAuthArgs
from ranchstack.components.auth.settings import HIDE_LOCAL
from ranchstack.components.errors import Problem, Refused
from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.asking import ask
from ranchstack.components.rancher.common import AUTH_CONSENT, CommonRancherSettings
from ranchstack.program import request
from ranchstack.program.stacks import Part
from ranchstack.program.takeover.wording import how_to_adopt
from ranchstack.program.wiring import Wiring

from .outputs import AUTH_PROVIDER, AUTH_REDIRECT_URL


class SignIn:
    def __init__(self, wiring: Wiring, part: Part, settings: CommonRancherSettings, rancher: RancherAccess) -> None:
        self._wiring, self._name, self._rancher = wiring, f"{part}.auth", rancher
        self._args = settings.auth and RancherAuthArgs(
            rancher=rancher,
            settings=settings.auth,
            client_secret=Output.secret(wiring.environment.secrets["authClientSecret"].strip()),
            also_allowed=settings.globally_bound,
        )
        self._last = AUTH_PROVIDER.get(wiring.previous.values)
        is_leaving = self._last != (settings.auth and settings.auth.provider) and AUTH_CONSENT in request.allowed()
        self._leaving = self._last if is_leaving else None

    async def require_safe(self) -> None:
        step = "Rancher shows its identity providers"
        if (self._args or self._leaving) and (problems := await ask(self._rancher, step, self._problems, None)):
            raise Refused(problems)

    async def apply(self, options: Callable[[], ResourceOptions]) -> None:
        # Rancher has one provider at a time, and the engine would create the new one before it deletes the old.
        if self._leaving and not pulumi.runtime.is_dry_run():
            disable = partial(checks.disable, provider=self._leaving)
            await ask(self._rancher, f"Rancher disables {self._leaving}", disable, None)
        if self._args:
            auth = RancherAuth(self._name, self._args, options())
            self._wiring.export(AUTH_REDIRECT_URL, auth.redirect_url)
            self._wiring.export(AUTH_PROVIDER, self._args.settings.provider)

    async def _problems(self, api: RancherApi) -> list[Problem]:
        if (provider := await checks.token_provider(api)) != checks.LOCAL:
            reason = f"was created by a sign-in through {provider}, so a change to {self._name} could lock it out"
            return [Problem("rancherToken", f"{reason}. Set it to an API key of a local administrator.")]
        if not (args := self._args):
            return []
        own, reasons = args.settings.provider, []
        if await checks.hides_local_login(api):
            reasons.append(
                f"Rancher's feature {HIDE_LOCAL} would then end local logins, which renew our tokens and are "
                "the way back in. Turn it off."
            )
        if await checks.keeps_another_issuers_endpoints(api, args.settings):
            reasons.append(
                "Rancher has the endpoints of another issuer, and would go on sending people there. Change the issuer "
                "and the endpoints in Rancher first."
            )
        resource = f"{self._name}.{args.settings.kind}"
        is_ours = own == self._last or resource in self._wiring.environment.settings.adopt
        for name in await checks.enabled_providers(api):
            if name not in (own, self._last):
                reasons.append(
                    f"Rancher already signs people in with {name}, and takes one provider at a time. Remove this "
                    "setting, or disable that provider in Rancher, which deletes its users."
                )
            elif name == own and not is_ours and not await checks.takes_nothing_away(api, args):
                reasons.append(
                    f"Rancher already signs people in with {name}, and this would replace its application and its "
                    f"list of who may sign in. To go ahead, {how_to_adopt(resource, own)}."
                )
        return [Problem(self._name, reason) for reason in reasons]
