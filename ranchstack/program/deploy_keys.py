"""What a stack says of its generated deploy keys: how old they are, and which to add or remove at the git host."""

from collections.abc import Mapping
from datetime import UTC, datetime

from pulumi import Output

from ranchstack.components.generations import KeyGenerations

from . import rotation
from .layers import Part
from .wiring import Wiring

IN_USE, NEXT, RETIRED = "deployKeys", "nextDeployKeys", "retiredDeployKeys"


def publish(wiring: Wiring, part: Part, generations: KeyGenerations, keys: Mapping[int, Output[str]]) -> None:
    """`keys` are the public halves, by generation."""
    name, cluster, before = str(part), str(part.cluster), wiring.previous.values
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    # An SSH key does not say when it was made, so it keeps the time of the first run that saw it.
    coming = before.get(NEXT, {}).get(cluster, {})
    seen = {
        coming.get("publicKey"): coming.get("created"),
        before.get(IN_USE, {}).get(cluster): before.get(rotation.KEYS_CREATED, {}).get(name),
    }
    created = {generation: key.apply(lambda public: seen.get(public) or now) for generation, key in keys.items()}

    rotation.record(wiring, name, generations, *keys.values())
    wiring.export(rotation.KEYS_CREATED, created[generations.in_use], name)
    if generations.has_next:
        wiring.export(NEXT, {"publicKey": keys[max(keys)], "created": created[max(keys)]}, cluster)
    # It outlives its private half, because a person has yet to remove it.
    if retired := keys[min(keys)] if generations.has_last else before.get(RETIRED, {}).get(cluster):
        wiring.export(RETIRED, retired, cluster)
