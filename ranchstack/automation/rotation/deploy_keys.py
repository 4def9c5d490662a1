"""The SSH keys with which Flux reads its repository. Only a person can add or remove one at the git host."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ranchstack import probes
from ranchstack.components.errors import Problem, Refused
from ranchstack.components.gitops.settings import FluxSettings
from ranchstack.components.gitops.v1.settings import FluxV1Settings
from ranchstack.program.layers.gitops.inputs import GitopsInputs
from ranchstack.program.stacks import Part

from ..pulumi_cli.state import Resource
from .steps import Key, KeyRotation, Steps

if TYPE_CHECKING:
    from ranchstack.probes.deploy_keys import Trial, TrialFailed

_LAYER = "gitops"


class DeployKeys(Steps):
    plan = "create a second key, wait until the git host accepts it, move Flux to it, and drop the old private key."

    def keys(self) -> list[Key]:
        with_flux = [name for name, gitops in self.run.environment.settings.gitops.items() if gitops.flux]
        if not with_flux:
            raise Refused.because(_LAYER, "no cluster has Flux, so there is no deploy key to rotate.")
        clusters = self.run.chosen(with_flux)
        refused = {cluster: problem for cluster in clusters for problem in self._not_ours(cluster)}
        if refused:
            others = " ".join(f"--cluster {cluster}" for cluster in clusters if cluster not in refused)
            hint = [Problem("", f"To rotate the other keys, add `{others}`.")] if others else []
            raise Refused(dict.fromkeys([*refused.values(), *hint]))
        return [self._key(Part(_LAYER, cluster)) for cluster in clusters]

    def _not_ours(self, cluster: str) -> Iterator[Problem]:
        flux, setting, up = self._flux(cluster), f"{_LAYER}.{cluster}.flux", f"`ranchstack up {self.run.name}`"
        if not flux.uses_ssh:
            steps = f" Create a second token, put it in the secret gitPassword, run {up}, then revoke the old token."
            private = isinstance(flux, FluxSettings) and flux.username
            yield Problem(f"{setting}.url", f"an HTTPS repository has no deploy key.{steps if private else ''}")
        elif self.run.environment.inputs_of(GitopsInputs).ssh_key:
            yield Problem(
                "gitSshKey",
                "this key is yours, so only you can replace it. Add the new public key at the git host, put the "
                f"private key in the secret gitSshKey, run {up}, and once that succeeds remove the old public key.",
            )
        elif isinstance(flux, FluxV1Settings) and not flux.generate_key:
            yield Problem(
                f"{setting}.generateKey",
                "Flux created its own key. Create a new one, add its public half at the git host, put the private half "
                f"in the secret gitSshKey, run {up}, and once that succeeds remove the old public key.",
            )
        elif isinstance(flux, FluxV1Settings) and flux.stopped:
            yield Problem(f"{setting}.stopped", "nothing runs that could verify a key. Move to Flux 2 first.")

    def _key(self, part: Part) -> Key:
        stack, cluster = self.run.stack_of(part), str(part.cluster)
        restarted = ("flux", "helm-operator") if self._flux(cluster).generation == 1 else ()
        holders = tuple(f"{part}.{holder}" for holder in ("flux-ssh", *restarted))
        return Key(
            name=str(part), cluster=cluster, stack=stack, resource=f"{part}.deploy-key", consumer=stack, holders=holders
        )

    def label(self, key: Resource) -> str:
        return str(key["outputs"]["publicKeyOpenssh"]).strip()

    def verify(self, changes: list[KeyRotation]) -> dict[str, str]:
        trials = {change.key.name: self._trial(change) for change in changes}
        failed = self.run.engine.probe(probes.deploy_keys.verify, trials)
        return {one.key.name: self._advice(one, failed[one.key.name]) for one in changes if one.key.name in failed}

    def still_needed(self, changes: list[KeyRotation]) -> dict[str, str]:
        """Find nothing, because `up` itself deletes no key until Flux has fetched with the one in use."""
        return {}

    def skips(self, step: str, change: KeyRotation) -> bool:
        """Ignore the option for a key that this run created, which nobody can have added at the git host yet."""
        return change.started and super().skips(step, change)

    def final_message(self, change: KeyRotation, old: str) -> str:
        return (
            "Flux runs on the new key. The old one works for anyone who has a copy until you remove it from "
            f"{self._flux(change.key.cluster).url} (the output retiredDeployKeys):\n{old}"
        )

    def _trial(self, change: KeyRotation) -> "Trial":
        key, flux = change.key, self._flux(change.key.cluster)
        provider = self.run.resources(key.stack)[f"{key.name}.kubernetes"]
        return probes.deploy_keys.Trial(
            kubeconfig=provider["inputs"]["kubeconfig"],
            namespace=flux.namespace,
            generation=flux.generation,
            identity=self.new_key(change)["outputs"]["privateKeyOpenssh"],
            known_hosts=flux.known_hosts,
            seconds=flux.ready_timeout_seconds,
        )

    def _advice(self, change: KeyRotation, failure: "TrialFailed") -> str:
        flux = self._flux(change.key.cluster)
        access = "write" if isinstance(flux, FluxV1Settings) and flux.writes else "read"
        add = f"this deploy key to {flux.url} with {access} access"
        if failure.key_refused:
            state = f"The git host does not accept the new key yet ({failure.reason}). Add {add}"
        else:
            skip = f"If no trial can run there, add {self.skip_option('proof', change)}."
            state = f"The new key could not be tried ({failure.reason}). {skip} In any case add {add}"
        return f"Flux still runs on the old key. {state}:\n{self.label(self.new_key(change))}"

    def _flux(self, cluster: str) -> FluxSettings | FluxV1Settings:
        flux = self.run.environment.settings.gitops[cluster].flux
        assert flux
        return flux
