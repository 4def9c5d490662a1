"""What a stack last ran with, in a form that can be compared and gives nothing away."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ranchstack.components.downstream.support import sets_s3_retention

from .environment import Environment
from .layers import LAYERS, StackId
from .published import PUBLICATIONS
from .versions.proven import used_versions

DIGESTS = "inputDigests"
CLUSTER_DIGESTS = "downstreamDigests"

# The settings that a layer reads besides its own, its versions and these.
_SHARED = {"disposable", "aws", "azure", "adopt"}
_ALSO = {"cluster": {"backups"}, "downstream": {"backups"}}


def settings_digest(environment: Environment, stack: StackId) -> str:
    """Secrets are left out: reading them would take the key. Defaults too, so that a new setting changes nothing."""
    settings, ours = environment.settings, {stack.layer} if stack.layer else set(LAYERS)
    sections: dict[str, Any] = dict.fromkeys(_SHARED.union(ours, _ALSO.get(str(stack.layer), ())), True)
    if stack.cluster:
        sections[str(stack.layer)] = {stack.cluster}
    certificate = environment.certificate
    # The engine hands the program each map with its keys sorted, and our commands read them in the file's order.
    folders = sorted(settings.backup_folders, key=lambda name: (name in settings.downstream, name))
    return digest(
        settings.model_dump(mode="json", include=sections, exclude_defaults=True),
        used_versions(settings, stack),
        folders if "backups" in ours else None,
        [certificate and (certificate.chain, certificate.ca), environment.rancher_ca] if "rancher" in ours else None,
    )


def cluster_digest(environment: Environment, name: str) -> str:
    """Over all that shapes an RKE2 cluster's record in Rancher."""
    settings, own = environment.settings, environment.settings.downstream[name]
    return digest(
        own.model_dump(mode="json", exclude={"bindings", "ready_timeout_seconds"}, exclude_defaults=True),
        # With its defaults, since a new default changes the record too.
        own.kind != "imported" and own.upgrades.model_dump(mode="json"),
        getattr(own, "kubernetes_version", None) or settings.versions.downstream,
        sets_s3_retention(str(settings.versions.rancher)),
        settings.backups and [settings.backups.model_dump(mode="json", exclude_defaults=True), environment.backup_ca],
    )


def upstream_digest(stack: StackId, upstream: Iterable[Mapping[str, Any]]) -> str:
    """Over what other layers publish. Those of its parts that are secret are long and random."""
    outputs = {key: value for values in upstream for key, value in values.items()}
    read = {
        key: outputs.get(key) for publication in PUBLICATIONS for key in publication.keys.values() if key in outputs
    }
    return digest(
        {
            key: value.get(stack.cluster) if stack.cluster and isinstance(value, dict) else value
            for key, value in read.items()
        }
    )


def digest(*data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
