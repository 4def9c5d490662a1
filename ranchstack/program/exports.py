"""What a run leaves as its stack's outputs.

The engine stores whatever is exported, even by a run that stops. So until a run is whole, it keeps the last outputs.
"""

from typing import Any

import pulumi

from . import renewals
from .digests import DIGESTS, settings_digest, upstream_digest
from .fingerprint import FINGERPRINTS, Registrations, fingerprints, resources_digest
from .published import RETIRING_CLUSTERS, SECRET_OUTPUTS, WAITING_FOR
from .references import StackOutputs
from .rotation import KEYS_CREATED
from .versions.proven import PROVEN, extended, used_versions
from .wiring import Wiring


class Exports:
    def __init__(self, previous: StackOutputs) -> None:
        self._values = {key: value for key, value in previous.values.items() if key != WAITING_FOR}
        self._secret_keys = SECRET_OUTPUTS | previous.secret_keys

    def stopped(self, wiring: Wiring) -> None:
        """Lay what a run exported before it stopped over the last outputs."""
        self._values |= {key: _over(self._values.get(key), value) for key, value in wiring.exports.items()}

    def succeeded(self, wiring: Wiring, registrations: Registrations, *, imports_now: bool) -> None:
        """Replace the last outputs."""
        values = wiring.exports | _record_of_success(wiring)
        # Either leaves work for the next run, though its inputs are the same.
        if not imports_now and RETIRING_CLUSTERS not in values:
            values[FINGERPRINTS] = _fingerprints(wiring, registrations)
        if renewals.keeps_to_a_plan():
            values |= _unforeseeable(values)
        self._values, self._secret_keys = values, SECRET_OUTPUTS

    def register(self) -> None:
        for key, value in self._values.items():
            pulumi.export(key, pulumi.Output.secret(value) if key in self._secret_keys else value)


def _over(before: Any, now: Any) -> Any:
    """Clusters that this run did not reach keep their entries."""
    return {**before, **now} if isinstance(before, dict) and isinstance(now, dict) else now


def _record_of_success(wiring: Wiring) -> dict[str, Any]:
    """For `status` and `promote`."""
    environment, stack = wiring.environment, wiring.stack
    digests = {"settings": settings_digest(environment, stack), "upstream": _upstream_digest(wiring)}
    history = extended(wiring.previous.values.get(PROVEN, {}), used_versions(environment.settings, stack))
    return {DIGESTS: {str(stack): digests}, PROVEN: history}


def _fingerprints(wiring: Wiring, registrations: Registrations) -> dict[str, dict[str, str]]:
    own = fingerprints(wiring.environment, [wiring.stack], wiring.environment.secrets)[wiring.stack]
    seen = {"upstream": _upstream_digest(wiring), "resources": resources_digest(registrations.seen)}
    return {str(wiring.stack): own | seen}


def _unforeseeable(outputs: dict[str, Any]) -> dict[str, Any]:
    """A saved plan binds the outputs too. These hold what only `up` learns, so a plan has each as unknown."""
    empty: dict[str, Any] = {renewals.RENEWALS: {}, renewals.FORMER_TOKENS: [], KEYS_CREATED: {}}
    # The plan may be applied on a machine with other packages.
    keys, unknown = [*empty, *outputs.keys() & {FINGERPRINTS}], pulumi.Output.from_input(pulumi.UNKNOWN)
    return {key: unknown if pulumi.runtime.is_dry_run() else outputs.get(key, empty.get(key)) for key in keys}


def _upstream_digest(wiring: Wiring) -> str:
    return upstream_digest(wiring.stack, (outputs.values for outputs in wiring.upstream.values()))
