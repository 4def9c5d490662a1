"""Provides the namespace and the deploy key for both generations of Flux."""

import pulumi_tls as tls
from pulumi import ComponentResource, Input, Output, ResourceOptions

from ..access import ClusterAccess
from ..generations import KeyGenerations, generation_name
from ..kube import resources
from ..providers import tls_options
from .git import accepts_only_rsa
from .keys import SshKey
from .settings import FluxSettings
from .v1.settings import FluxV1Settings

SSH_SECRET = "flux-ssh"


class FluxInstallation(ComponentResource):
    """The base of both generations. They share a type token and the key's name, so a migration keeps the key."""

    public_key: Output[str] | None = None
    """The public half of the deploy key, if there is one."""
    generated_keys: dict[int, Output[str]]
    """The public half of each key that was generated here, by generation."""

    def __init__(
        self, name: str, settings: FluxSettings | FluxV1Settings, cluster: ClusterAccess, opts: ResourceOptions | None
    ) -> None:
        super().__init__("ranchstack:index:Flux", name, None, opts)
        self.generated_keys = {}
        self._key_algorithm = settings.key_algorithm or ("rsa" if accepts_only_rsa(settings.url) else "ed25519")
        # The default is for new keys only: neither a new url nor a new ranchstack may replace a key unasked.
        self._key_options = ResourceOptions(ignore_changes=None if settings.key_algorithm else ["algorithm", "rsaBits"])
        self._child = resources.child_options(self, name, cluster)
        self._namespace: Input[str] = settings.namespace
        if settings.create_namespace:
            self._namespace = resources.kept_namespace(name, settings.namespace, self._child)

    def _deploy_key(self, name: str, supplied: SshKey | None, generations: KeyGenerations) -> SshKey:
        key = supplied or self._generated_key(name, generations)
        self.public_key = Output.from_input(key.public).apply(str.strip)
        return SshKey(private=key.private, public=self.public_key)

    def _generated_key(self, name: str, generations: KeyGenerations) -> SshKey:
        """Create the keys and return the one in use. A standby key stays in the state, and out of the cluster."""
        options = tls_options(self, name).merge(self._key_options)
        keys = {
            generation: tls.PrivateKey(
                generation_name(f"{name}.deploy-key", generation),
                algorithm=self._key_algorithm.upper(),
                rsa_bits=4096 if self._key_algorithm == "rsa" else None,
                opts=options,
            )
            for generation in generations.all
        }
        self.generated_keys = {generation: key.public_key_openssh.apply(str.strip) for generation, key in keys.items()}
        return SshKey(
            private=keys[generations.in_use].private_key_openssh, public=self.generated_keys[generations.in_use]
        )
