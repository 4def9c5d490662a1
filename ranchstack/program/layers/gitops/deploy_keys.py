"""What a stack says of its generated deploy keys: how old they are, and which to add or remove at the git host."""

from collections.abc import Mapping
from datetime import UTC, datetime

from pulumi import Output

from ranchstack.components.generations import KeyGenerations
from ranchstack.program import rotation
from ranchstack.program.outputs import KEYS_CREATED
from ranchstack.program.stacks import Part
from ranchstack.program.wiring import Wiring

from .outputs import DEPLOY_KEYS, NEXT_DEPLOY_KEYS, RETIRED_DEPLOY_KEYS


def publish(wiring: Wiring, part: Part, generations: KeyGenerations, keys: Mapping[int, Output[str]]) -> None:
    """Export where the keys' rotation stands. `keys` are the public halves, by generation."""
    name, cluster, before = str(part), str(part.cluster), wiring.previous.values
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    # An SSH key does not say when it was created, so it keeps the time of the first run that saw it.
    coming = NEXT_DEPLOY_KEYS.entry(before, cluster) or {}
    seen = {
        coming.get("publicKey"): coming.get("created"),
        DEPLOY_KEYS.entry(before, cluster): KEYS_CREATED.entry(before, name),
    }
    created = {generation: key.apply(lambda public: seen.get(public) or now) for generation, key in keys.items()}

    rotation.record(wiring, name, generations, *keys.values())
    wiring.export_entry(KEYS_CREATED, name, created[generations.in_use])
    if generations.has_next:
        wiring.export_entry(
            NEXT_DEPLOY_KEYS, cluster, Output.all(publicKey=keys[max(keys)], created=created[max(keys)])
        )
    # It outlives its private half, because a person has yet to remove it.
    if retired := keys[min(keys)] if generations.has_last else RETIRED_DEPLOY_KEYS.entry(before, cluster):
        wiring.export_entry(RETIRED_DEPLOY_KEYS, cluster, retired)
