"""How a guard reaches Rancher's API."""

from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.program.config.environment import Environment
from ranchstack.program.outputs import Outputs

from .inputs import RancherInputs
from .outputs import API_TOKEN, CA_CERTIFICATE, RANCHER_URL


def known_api(environment: Environment, outputs: Outputs) -> RancherApi | None:
    """Return Rancher's API, if its address and token are known before the run."""
    if isinstance(existing := environment.settings.rancher, ExistingRancherSettings):
        token, ca = environment.secrets["rancherToken"].strip(), environment.inputs_of(RancherInputs).existing_ca
        return RancherApi.at(existing.url, token, ca)
    return published_api(outputs)


def published_api(outputs: Outputs) -> RancherApi | None:
    url, token, ca = (key.get(outputs) for key in (RANCHER_URL, API_TOKEN, CA_CERTIFICATE))
    return None if url is None or token is None or ca is None else RancherApi.at(url, token, ca)
