"""Where a stack's Rancher is, and what a command can sign in to it with."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.stacks import StackId

from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import State, outputs_of


class LockedOut(EngineError):
    """Rancher answers, but takes none of the credentials. The message gives the fix."""


@dataclass(frozen=True, repr=False)
class RancherCredentials:
    backend: Backend
    engine: Engine
    stack: StackId
    outputs: Mapping[str, Any]
    """Those of the stack that publishes Rancher."""

    @classmethod
    def of(cls, backend: Backend, engine: Engine, stack: StackId, resources: State) -> "RancherCredentials":
        """`resources` are those of `stack`, with their secrets."""
        home = replace(stack, layer=stack.layer and RANCHER.layer, cluster=None)
        outputs = outputs_of(resources) if home == stack else backend.outputs(home, show_secrets=True)
        return cls(backend, engine, stack, outputs)

    @property
    def url(self) -> str:
        return str(self.outputs.get(RANCHER.keys["url"], ""))

    def probe(self, module: str, function: str, **arguments: Any) -> Any:
        return self.engine.probe(
            module, function, url=self.url, ca=self.outputs.get(RANCHER.keys["ca_certificate"], ""), **arguments
        )

    def signed_in(self, module: str, function: str, **arguments: Any) -> dict[str, Any]:
        """Call a probe that takes `api_tokens` and `passwords`, and answers `lockedOut` if none of them works."""

        def attempt(token: str | None, password: str | None) -> dict[str, Any]:
            given = {"api_tokens": [token.strip()] if token else [], "passwords": [password] if password else []}
            return dict(self.probe(module, function, **given, **arguments))

        first = attempt(self.outputs.get(RANCHER.keys["token"]), self.outputs.get("adminPassword"))
        if "lockedOut" not in first:
            return first
        # These may be newer than the last `up`. They come second because decrypting them takes a while.
        secrets = self.backend.secrets(self.stack)
        second = attempt(secrets.get("rancherToken"), secrets.get("adminPassword"))
        if "lockedOut" not in second:
            return second
        cause = f"A token in the state has expired or was deleted, and {self.url} refuses"
        if blocked := first["lockedOut"] or second["lockedOut"]:
            raise LockedOut(f"{cause} a login too: {blocked}.")
        if "rancherToken" in secrets:
            fix = "Create an API key with no scope there, and set the secret to it."
            raise LockedOut(f"{cause} the secret rancherToken too. {fix}")
        raise LockedOut(f"{cause} the admin password too. Set the secret adminPassword to admin's present password.")
