"""The fingerprints that a run records: one for the whole stack, and one for each cluster that can be skipped alone."""

from collections.abc import Collection, Sequence

from .digests import upstream_digest
from .fingerprint import EXTENSIONS, PartFingerprints, fingerprints, resources_digest
from .layers import LAYERS
from .outputs import FINGERPRINTS
from .registrations import Registered
from .stacks import Part
from .wiring import Wiring

Record = dict[str, dict[str, str]]


def of_stack(wiring: Wiring, seen: Sequence[Registered], extensions: str | None) -> Record:
    """Return the entry of a run that finished every part. `extensions` is the digest of the project's functions."""
    own = fingerprints(wiring.environment, [wiring.stack], wiring.environment.secrets)[wiring.stack]
    upstream = upstream_digest(wiring.stack, (outputs.values for outputs in wiring.upstream.values()))
    found = own | {"upstream": upstream, "resources": resources_digest(seen)}
    return {str(wiring.stack): found | ({EXTENSIONS: extensions} if extensions else {})}


def of_parts(wiring: Wiring, seen: Sequence[Registered], finished: Collection[Part]) -> Record:
    """Return the entries of the `finished` parts, of those that were left out as up to date, and of what they share."""
    environment, stack, scope = wiring.environment, wiring.stack, wiring.scope
    shared = Part(str(stack.layer))
    # A targeted run neither registers nor changes all that is shared.
    kept = [*scope.up_to_date, *([shared] if scope.targeted else [])]
    needed = LAYERS[shared.layer].shared_resources(environment.settings)
    registers_shared = not scope.targeted and set(needed) <= {name for _, name, _ in seen}
    new = [*finished, *([shared] if registers_shared else [])]
    upstream = [outputs.values for outputs in wiring.upstream.values()]
    before = FINGERPRINTS.entries(wiring.previous.values)
    return {
        **{str(part): before[str(part)] for part in kept if str(part) in before},
        **PartFingerprints(environment, stack, environment.secrets).entries(new, seen, upstream),
    }
