"""Reads an environment's state and its Rancher, and classifies the grants."""

from ranchstack import probes
from ranchstack.components.errors import Refused
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layers.rancher.outputs import API_TOKEN, RANCHER

from ..pulumi_cli.backend import Backend, merged
from ..pulumi_cli.engine import Engine, EngineError
from ..pulumi_cli.state import outputs_of
from ..rancher_credentials import RancherCredentials
from .classify import classify
from .declared import Deployed
from .live import Live
from .report import AccessReport


def review_access(backend: Backend, engine: Engine, environment: str, settings: EnvironmentSettings) -> AccessReport:
    if settings.rancher is None:
        raise Refused.because("rancher", f"{environment} has no Rancher. Choose an environment that has one.")
    states = backend.states(backend.deployed())
    outputs = {stack: outputs_of(state) for stack, state in states.items()}
    publisher = next((stack for stack in states if RANCHER.layer in stack.layers), None)
    if publisher is None or not API_TOKEN.is_in(outputs[publisher]):
        raise Refused.because(environment, f"its Rancher is not deployed. Run `ranchstack up {environment}` first.")

    credentials = RancherCredentials(backend, publisher, backend.outputs(publisher, show_secrets=True))
    listing = credentials.signed_in(lambda login: engine.probe(probes.access.listing, login))
    live = Live(listing)
    if not live.is_complete:
        raise EngineError(
            f"The API token's user {live.user(listing.user_id)} is not an administrator of {credentials.url}, so "
            "Rancher's lists of users, roles and bindings are incomplete. Give that user the global role admin, or "
            "deploy with an administrator's token."
        )
    if listing.hidden:
        raise EngineError(
            f"{credentials.url} refuses to list {', '.join(listing.hidden)}, so the review would be incomplete. "
            "Check that nothing in front of Rancher blocks these paths under /v3."
        )
    resource_ids = {resource["id"] for state in states.values() for resource in state if "id" in resource}
    return classify(environment, Deployed(settings, merged(outputs.values()), resource_ids), live)
