"""What a run leaves as its stack's outputs.

The engine stores whatever is exported, even by a run that stops. So until a run is complete, it keeps the last outputs.
"""

from typing import Any

import pulumi

from . import request
from .digests import settings_digest, upstream_digest
from .fingerprint import EXTENSIONS, Registrations, fingerprints, resources_digest
from .layers.backups.outputs import RETIRING_CLUSTERS
from .layers.rancher.outputs import FORMER_TOKENS
from .outputs import (
    DIGESTS,
    FINGERPRINTS,
    KEYS_CREATED,
    PROVEN,
    RENEWALS,
    WAITING_FOR,
    declared_outputs,
    secret_outputs,
)
from .references import StackOutputs
from .versions.proven import extended, used_versions
from .wiring import Wiring


class Exports:
    def __init__(self, previous: StackOutputs) -> None:
        self._values = {key: value for key, value in previous.values.items() if key != WAITING_FOR.name}
        self._secret_keys = secret_outputs() | previous.secret_keys

    def stopped(self, wiring: Wiring) -> None:
        """Merge what a run exported before it stopped into the last outputs."""
        self._values |= {key: _merged(self._values.get(key), value) for key, value in wiring.exports.items()}

    def succeeded(
        self, wiring: Wiring, registrations: Registrations, extensions: str | None, *, imports_now: bool
    ) -> None:
        """Replace the last outputs. `extensions` is the digest of what the project's functions asked for."""
        values = wiring.exports | _record_of_success(wiring)
        # Either leaves work for the next run, though its inputs are the same.
        if not imports_now and not RETIRING_CLUSTERS.is_in(values):
            values[FINGERPRINTS.name] = _fingerprints(wiring, registrations, extensions)
        if request.uses_saved_plan():
            values |= _known_only_after_up(values)
        self._values, self._secret_keys = values, secret_outputs()

    def register(self) -> None:
        for key, value in self._values.items():
            if key in self._secret_keys:
                value = pulumi.Output.secret(value)
            elif key not in declared_outputs():  # a project's own, which this makes secret whole if any part of it is
                value = pulumi.Output.from_input(value)
            pulumi.export(key, value)


def _merged(before: Any, now: Any) -> Any:
    """Return the new value. In a map, the clusters that this run did not reach keep their entries."""
    return {**before, **now} if isinstance(before, dict) and isinstance(now, dict) else now


def _record_of_success(wiring: Wiring) -> dict[str, Any]:
    """Return the outputs that `status` and `promote` read."""
    environment, stack = wiring.environment, wiring.stack
    digests = {"settings": settings_digest(environment, stack), "upstream": _upstream_digest(wiring)}
    history = extended(PROVEN.entries(wiring.previous.values), used_versions(environment.settings, stack))
    return {DIGESTS.name: {str(stack): digests}, PROVEN.name: history}


def _fingerprints(wiring: Wiring, registrations: Registrations, extensions: str | None) -> dict[str, dict[str, str]]:
    own = fingerprints(wiring.environment, [wiring.stack], wiring.environment.secrets)[wiring.stack]
    seen = {"upstream": _upstream_digest(wiring), "resources": resources_digest(registrations.seen)}
    return {str(wiring.stack): own | seen | ({EXTENSIONS: extensions} if extensions else {})}


def _known_only_after_up(outputs: dict[str, Any]) -> dict[str, Any]:
    """Return the outputs that only `up` learns. A saved plan constrains outputs too, so it has them as unknown."""
    empty: dict[str, Any] = {RENEWALS.name: {}, FORMER_TOKENS.name: [], KEYS_CREATED.name: {}}
    # The plan may be applied on a machine with other packages.
    keys, unknown = [*empty, *outputs.keys() & {FINGERPRINTS.name}], pulumi.Output.from_input(pulumi.UNKNOWN)
    return {key: unknown if pulumi.runtime.is_dry_run() else outputs.get(key, empty.get(key)) for key in keys}


def _upstream_digest(wiring: Wiring) -> str:
    return upstream_digest(wiring.stack, (outputs.values for outputs in wiring.upstream.values()))
