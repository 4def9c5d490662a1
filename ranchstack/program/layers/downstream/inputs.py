"""The secret that the downstream layer parses."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ranchstack.components.downstream.settings import ImportedSettings
from ranchstack.components.reading import load_yaml
from ranchstack.program.config.inputs import Inputs
from ranchstack.program.config.parsing import Parsed


@dataclass(frozen=True)
class DownstreamInputs:
    secret_manifests: Mapping[str, str] = field(repr=False)
    """Each cluster's manifests, by its name."""

    @classmethod
    def read(cls, parsed: Parsed, inputs: Inputs) -> "DownstreamInputs":
        # A cluster whose own settings were refused is still a name that the secret may have.
        written = parsed.written.get("downstream")
        names = written if isinstance(written, dict) else {}
        provisioned = [name for name in names if not isinstance(parsed.settings.downstream.get(name), ImportedSettings)]
        return cls(inputs.parsed_secret("secretManifests", lambda text: _manifests(text, provisioned)) or {})


def _manifests(text: str, clusters: Collection[str]) -> dict[str, str]:
    """No message quotes a key, which may be a line of a secret."""
    manifests = load_yaml(text) or {}
    if not isinstance(manifests, dict) or not all(isinstance(manifest, str) for manifest in manifests.values()):
        raise ValueError("this must be a YAML map from each cluster's name to its manifests as text, as in `apps: |`.")
    if unknown := manifests.keys() - set(clusters):
        known = ", ".join(clusters) or "none"
        raise ValueError(f"{len(unknown)} of its keys name no RKE2 or RKE1 cluster of downstream, which has: {known}.")
    return {name: manifest for name, manifest in manifests.items() if manifest.strip()}
