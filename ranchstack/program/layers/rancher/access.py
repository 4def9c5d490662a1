"""How a guard reaches Rancher's API."""

from ranchstack.components.rancher.api import RancherApi
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.program.config.environment import Environment
from ranchstack.program.outputs import Outputs

from .api import rancher_api
from .inputs import RancherInputs
from .outputs import RANCHER


def known_api(environment: Environment, outputs: Outputs) -> RancherApi | None:
    """Return Rancher's API, if its address and token are known before the run."""
    if isinstance(existing := environment.settings.rancher, ExistingRancherSettings):
        token, ca = environment.secrets["rancherToken"].strip(), environment.inputs_of(RancherInputs).existing_ca
        return RancherApi.at(existing.url, token, ca)
    return published_api(outputs)


def published_api(outputs: Outputs) -> RancherApi | None:
    is_published = all(key.get(outputs) is not None for key in RANCHER.fields.values())
    return rancher_api(outputs) if is_published else None
