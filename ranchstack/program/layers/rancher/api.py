"""A client for Rancher's API, from the Rancher layer's outputs."""

from ranchstack.components.rancher.api import RancherApi
from ranchstack.program.outputs import Outputs

from .outputs import API_TOKEN, CA_CERTIFICATE, RANCHER_URL


def rancher_api(outputs: Outputs) -> RancherApi:
    """Return a client with the API token, or raise `KeyError` if Rancher is not deployed."""
    return RancherApi.at(RANCHER_URL.of(outputs), API_TOKEN.of(outputs), CA_CERTIFICATE.of(outputs))
