"""Where a stack's Rancher is, and what a command can sign in to it with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ranchstack.components.rancher.api import RancherApi
from ranchstack.probes.tokens import Login, LoginFailed
from ranchstack.program.layers.rancher.outputs import ADMIN_PASSWORD, API_TOKEN, CA_CERTIFICATE, RANCHER, RANCHER_URL
from ranchstack.program.outputs import Outputs
from ranchstack.program.stacks import Part, StackId

from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import EngineError
from .pulumi_cli.state import State, outputs_of

T = TypeVar("T")


def needs_rancher(stack: StackId) -> bool:
    """Return whether `stack` may use Rancher's API and its tokens, through a layer or a user's extension."""
    return any(layer == RANCHER.layer or Part(layer, stack.cluster).depends_on(RANCHER.layer) for layer in stack.layers)


def provider_api(inputs: Mapping[str, Any]) -> RancherApi:
    """Return a client that signs in as the rancher2 provider with these `inputs` does."""
    return RancherApi.at(inputs["apiUrl"], inputs["tokenKey"], inputs.get("caCerts") or "")


class LockedOut(EngineError):
    """Rancher answers, but accepts none of the credentials. The message gives the fix."""


@dataclass(frozen=True, repr=False)
class RancherCredentials:
    backend: Backend
    stack: StackId
    outputs: Outputs
    """The outputs of the stack that publishes Rancher."""

    @classmethod
    def of(cls, backend: Backend, stack: StackId, resources: State) -> "RancherCredentials":
        """Find them for `stack`, whose `resources` are given with their secrets."""
        publisher = replace(stack, layer=stack.layer and RANCHER.layer, cluster=None)
        outputs = outputs_of(resources) if publisher == stack else backend.outputs(publisher, show_secrets=True)
        return cls(backend, stack, outputs)

    @property
    def url(self) -> str:
        return RANCHER_URL.get(self.outputs) or ""

    def signed_in(self, request: Callable[[Login], T | LoginFailed]) -> T:
        """Return the result of `request` with the first credentials that work, or raise `LockedOut`."""
        ca = CA_CERTIFICATE.get(self.outputs) or ""
        first = request(Login(self.url, ca, API_TOKEN.get(self.outputs), ADMIN_PASSWORD.get(self.outputs)))
        if not isinstance(first, LoginFailed):
            return first
        # These may be newer than the last `up`. They come second because decrypting them takes a while.
        secrets = self.backend.secrets(self.stack)
        second = request(Login(self.url, ca, secrets.get("rancherToken"), secrets.get("adminPassword")))
        if not isinstance(second, LoginFailed):
            return second
        cause = f"A token in the state has expired or was deleted, and {self.url} refuses"
        if blocked := first.blocked_by or second.blocked_by:
            raise LockedOut(f"{cause} a login too: {blocked}.")
        if "rancherToken" in secrets:
            fix = "Create an API key with no scope there, and set the secret to it."
            raise LockedOut(f"{cause} the secret rancherToken too. {fix}")
        raise LockedOut(f"{cause} the admin password too. Set the secret adminPassword to admin's current password.")
