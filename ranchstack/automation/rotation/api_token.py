"""The token with which the layers after Rancher reach it. `up` renews it too, but leaves the old one to run out."""

from ranchstack.components.errors import Refused
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program import renewals, request
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.outputs import FORMER_TOKENS, RANCHER
from ranchstack.program.stacks import Part, StackId

from ..revocation import about_unclaimed
from ..stored_tokens import held_tokens
from .report import Outcome, Phase
from .run import Run

_PLAN = "make a new token, try it, hand it to every cluster's provider, and then delete the old ones."
_BOOTSTRAP = f"{RANCHER.layer}.bootstrap"


class ApiToken:
    def __init__(self, run: Run) -> None:
        _require_ours(run)
        self._run, self._home = run, run.stack_of(Part(RANCHER.layer))
        parts = [Part(DOWNSTREAM.layer, name) for name in run.environment.settings.downstream]
        self._consumers = list(dict.fromkeys(map(run.stack_of, parts)))
        self._providers = [f"{part}.rancher2" for part in [Part(DOWNSTREAM.layer), *parts]]

    def rotate(self) -> list[Outcome]:
        """Every run makes a token of its own, and revokes all that came before: so it finishes one that stopped."""
        run, stacks = self._run, [self._home, *self._consumers]
        run.require_deployed(stacks)
        run.read(stacks)
        if RANCHER.keys["token"] not in run.outputs(self._home):
            raise Refused.because(str(self._home), f"has no API token yet. Run `ranchstack up {run.name}` first.")
        run.require_nothing_else(stacks, self._renewed_by_any_up())
        run.ask([f"{renewals.API_TOKEN}: {_PLAN}"])
        old = name_of(self._token)
        phase, message = self._steps()
        new = name_of(self._token)
        return [Outcome(renewals.API_TOKEN, phase, message, old, None if new == old else new)]

    def _steps(self) -> tuple[Phase, str]:
        run, old = self._run, self._token
        # The program asks Rancher about the new token before it hands it on, so one stack needs no second run.
        if not run.up([self._home], {request.RENEW: renewals.API_TOKEN}) or self._token == old:
            return Phase.PENDING if self._token == old else Phase.MADE, "No token has been revoked."
        if objection := run.engine.probe("tokens", "unproved", **self._rancher):
            return Phase.MADE, f"The new token is not proved, so the old one stays valid: {objection}."
        if (behind := self._behind()) and not (run.up(behind, {}) and not self._behind()):
            return Phase.MADE, f"The old token stays valid until {', '.join(map(str, behind))} has the new one."
        former = run.outputs(self._home).get(FORMER_TOKENS.name, [])
        revoked = run.engine.probe("tokens", "revoke", names=former, **self._rancher)
        said = f"Revoked: {', '.join(revoked)}." if revoked else "The old token had expired already."
        unclaimed = run.engine.probe("revocation", "unclaimed", **self._rancher)
        return Phase.ROTATED, f"{said} {about_unclaimed(unclaimed)}" if unclaimed else said

    @property
    def _token(self) -> str:
        return str(self._run.outputs(self._home)[RANCHER.keys["token"]])

    @property
    def _rancher(self) -> dict[str, str]:
        outputs = self._run.outputs(self._home)
        return {
            "url": outputs[RANCHER.keys["url"]],
            "ca": outputs[RANCHER.keys["ca_certificate"]],
            "token": self._token,
        }

    def _behind(self) -> list[StackId]:
        """The stacks with a provider that holds another token than the newest."""

        def is_behind(stack: StackId) -> bool:
            held = held_tokens(list(self._run.resources(stack).values()), self._rancher["url"])
            return any(one.token != self._token for one in held if one.cluster_id is None)

        return list(filter(is_behind, self._consumers))

    def _renewed_by_any_up(self) -> list[str]:
        """What a rotation that stopped, or a renewal that is due, leaves to change."""
        settings = self._run.environment.settings
        tokens = ("kubeconfig-token", "deploy-token")
        own = [f"{DOWNSTREAM.layer}.{name}.{token}" for name in settings.downstream for token in tokens]
        return [_BOOTSTRAP, *self._providers, *own]


def _require_ours(run: Run) -> None:
    settings = run.environment.settings
    if run.clusters:
        raise Refused.because("--cluster", "all clusters share the API token. Leave the option out.")
    if settings.rancher is None:
        raise Refused.because("rancher", "this environment has no Rancher, so there is no API token to rotate.")
    if settings.installed_rancher is None:
        raise Refused.because(
            "rancherToken",
            "this token is yours, so only you can make another. Make an API key with no scope in Rancher, put it in "
            f"the secret rancherToken, run `ranchstack up {run.name}`, and once that succeeds delete the old key.",
        )
