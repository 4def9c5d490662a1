"""What a run leaves as its stack's outputs.

The engine stores whatever is exported, even by a run that stops. So until a run is complete, it keeps the last outputs.
Such a run cannot remove an output either, only overwrite it.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pulumi

from . import request
from .digests import settings_digest, upstream_digest
from .layers.rancher.outputs import FORMER_TOKENS
from .outputs import (
    DIGESTS,
    ENDED_EARLY_AT,
    FINGERPRINTS,
    FINISHED,
    KEYS_CREATED,
    PROVEN,
    RENEWALS,
    UNFINISHED,
    WAITING_FOR,
    Unfinished,
    declared_outputs,
    secret_outputs,
)
from .ownership import divide
from .references import StackOutputs
from .unfinished import pauses
from .versions.proven import after_success
from .wiring import Wiring


class Exports:
    def __init__(self, previous: StackOutputs) -> None:
        self._values = {key: value for key, value in previous.values.items() if key != WAITING_FOR.name}
        self._secret_keys = secret_outputs() | previous.secret_keys
        self._previous = previous

    def stopped(self, wiring: Wiring) -> None:
        """Merge what a run exported before it stopped into the last outputs."""
        self._values |= {key: _merged(self._values.get(key), value) for key, value in wiring.exports.items()}

    def succeeded(self, wiring: Wiring) -> None:
        """Replace the last outputs, except those of the parts that the run left out."""
        scope = wiring.scope
        self._values, _ = divide(self._values, scope.left_out)
        self.stopped(wiring)
        if scope.left_out == scope.up_to_date:
            self._values |= _record_of_success(wiring)
        if not scope.left_out:
            self._secret_keys = secret_outputs()
        # A new time would show as a change in every preview.
        self._set(FINISHED.name, FINISHED.get(self._previous.values))

    def record(self, unfinished: Mapping[str, Unfinished], fingerprints: Mapping[str, Any], *, stamp: bool) -> None:
        """Add how the run ended. With `stamp`, the time lets the skip trust `fingerprints` without the history."""
        self._set(UNFINISHED.name, unfinished)
        self._set(WAITING_FOR.name, pauses(unfinished))
        if unfinished and WAITING_FOR.is_in(self._previous.values):
            self._values.setdefault(WAITING_FOR.name, [])
        # An empty secret map would be taken for one that cannot be decrypted.
        self._values[FINGERPRINTS.name] = fingerprints or {str(self._previous.stack): {}}
        if stamp and not pulumi.runtime.is_dry_run():
            self._set(FINISHED.name, _now())
        if request.uses_saved_plan() and not unfinished:
            self._values |= _known_only_after_up(self._values, stamp=stamp)

    def ended_early(self, on_purpose: bool) -> None:
        """Note whether the run ends with an error that no failed step caused. The history cannot show that."""
        if not pulumi.runtime.is_dry_run():
            self._set(ENDED_EARLY_AT.name, on_purpose and _now())

    def _set(self, name: str, value: Any) -> None:
        if value:
            self._values[name] = value
        else:
            self._values.pop(name, None)

    def register(self) -> None:
        for key, value in self._values.items():
            if key in self._secret_keys:
                value = pulumi.Output.secret(value)
            elif key not in declared_outputs():  # a project's own, which this makes secret whole if any part of it is
                value = pulumi.Output.from_input(value)
            pulumi.export(key, value)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _merged(before: Any, now: Any) -> Any:
    """Return the new value. In a map, the clusters that this run did not reach keep their entries."""
    return {**before, **now} if isinstance(before, dict) and isinstance(now, dict) else now


def _record_of_success(wiring: Wiring) -> dict[str, Any]:
    """Return the outputs that `status` and `promote` read."""
    environment, stack = wiring.environment, wiring.stack
    upstream = upstream_digest(stack, (outputs.values for outputs in wiring.upstream.values()))
    digests = {"settings": settings_digest(environment, stack), "upstream": upstream}
    history = after_success(PROVEN.entries(wiring.previous.values), environment.settings, stack)
    return {DIGESTS.name: {str(stack): digests}, PROVEN.name: history}


def _known_only_after_up(outputs: dict[str, Any], *, stamp: bool) -> dict[str, Any]:
    """Return the outputs that only `up` learns. A saved plan constrains outputs too, so it has them as unknown."""
    empty: dict[str, Any] = {RENEWALS.name: {}, FORMER_TOKENS.name: [], KEYS_CREATED.name: {}}
    # The plan may be applied on a machine with other packages.
    keys = [*empty, *outputs.keys() & {FINGERPRINTS.name}, *([FINISHED.name] if stamp else [])]
    unknown = pulumi.Output.from_input(pulumi.UNKNOWN)
    return {key: unknown if pulumi.runtime.is_dry_run() else outputs.get(key, empty.get(key)) for key in keys}
