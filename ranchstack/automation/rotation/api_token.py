"""The token with which the layers after Rancher reach it. `up` renews it too, but leaves the old one to expire."""

from collections.abc import Collection

from ranchstack import probes
from ranchstack.components.errors import Refused
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program import renewals, request
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.rancher.api import rancher_api
from ranchstack.program.layers.rancher.outputs import API_TOKEN, FORMER_TOKENS, RANCHER
from ranchstack.program.stacks import Part, StackId, parts_of, stacks_of, upstream_of

from ..pulumi_cli import state
from ..revocation import about_unclaimed
from ..stored_tokens import token_names_in
from .report import Outcome, Phase
from .run import Run

_PLAN = "create a new token, verify it, give it to every stack that has the old one, and then delete the old ones."


class ApiToken:
    def __init__(self, run: Run) -> None:
        _require_ours(run)
        self._run, self._publisher = run, run.stack_of(Part(RANCHER.layer))

    def rotate(self) -> list[Outcome]:
        """Create a token and revoke all earlier ones, which also finishes a rotation that stopped."""
        run, settings = self._run, self._run.environment.settings
        wanted = stacks_of(run.name, settings)
        readers = [stack for stack in wanted if self._publisher in upstream_of(stack, settings)]
        run.require_deployed([self._publisher, *readers])
        if not API_TOKEN.is_in(state.outputs_of(run.states()[self._publisher])):
            raise Refused.because(str(self._publisher), f"has no API token yet. Run `ranchstack up {run.name}` first.")
        old = self._token_name
        # The states decide, because a user's extension can pass the token to any resource of any later layer.
        holders = self._holders([old, *self._former])
        consumers = [stack for stack in wanted if stack != self._publisher and stack in (*readers, *holders)]
        renewed = [name for part in parts_of(settings) for name in LAYERS[part.layer].renewed_resources(part.cluster)]
        changing = [*renewed, *(name for names in holders.values() for name in names)]
        run.require_no_other_changes([self._publisher, *consumers], changing)
        run.ask([f"{renewals.API_TOKEN}: {_PLAN}"])
        phase, message = self._steps(consumers)
        new = self._token_name
        return [Outcome(renewals.API_TOKEN, phase, message, old, None if new == old else new)]

    def _steps(self, consumers: list[StackId]) -> tuple[Phase, str]:
        run, old = self._run, self._token_name
        # The program asks Rancher about the new token before it passes it on, so one stack needs no second run.
        if not run.up([self._publisher], {request.RENEW: renewals.API_TOKEN}) or self._token_name == old:
            return Phase.PENDING if self._token_name == old else Phase.CREATED, "No token has been revoked."
        api = rancher_api(run.outputs(self._publisher))
        if problem := run.engine.probe(probes.tokens.verify, api):
            return Phase.CREATED, f"The new token is not verified, so the old one stays valid: {problem}."
        if consumers and not run.up(consumers, {}):
            return Phase.CREATED, f"The old token stays valid until {', '.join(map(str, consumers))} has the new one."
        if holders := self._holders(self._former):
            where = "; ".join(f"{', '.join(names)} in {stack}" for stack, names in holders.items())
            fix = f"Change or remove them, run `ranchstack up {run.name}`, and rotate again."
            return Phase.CREATED, f"The old token stays valid, because these resources still have it: {where}. {fix}"
        revoked = run.engine.probe(probes.tokens.revoke, api, self._former)
        message = f"Revoked: {', '.join(revoked)}." if revoked else "The old token had expired already."
        unclaimed = run.engine.probe(probes.revocation.unclaimed, api)
        return Phase.ROTATED, f"{message} {about_unclaimed(unclaimed)}" if unclaimed else message

    @property
    def _token_name(self) -> str:
        return name_of(API_TOKEN.of(self._run.outputs(self._publisher)))

    @property
    def _former(self) -> list[str]:
        return FORMER_TOKENS.get(self._run.outputs(self._publisher)) or []

    def _holders(self, tokens: Collection[str]) -> dict[StackId, list[str]]:
        """Return, by stack, the logical names of the resources that were given one of the named `tokens`."""
        return {
            stack: names
            for stack, resources in self._run.states().items()
            if (names := [state.name_of(one) for one in resources if token_names_in(one).intersection(tokens)])
        }


def _require_ours(run: Run) -> None:
    settings = run.environment.settings
    if run.clusters:
        raise Refused.because("--cluster", "all clusters share the API token. Leave the option out.")
    if settings.rancher is None:
        raise Refused.because("rancher", "this environment has no Rancher, so there is no API token to rotate.")
    if settings.installed_rancher is None:
        raise Refused.because(
            "rancherToken",
            "this token is yours, so only you can replace it. Create an API key with no scope in Rancher, put it in "
            f"the secret rancherToken, run `ranchstack up {run.name}`, and once that succeeds delete the old key.",
        )
