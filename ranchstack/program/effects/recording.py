"""What a run adds to its stack's record of applied settings."""

from functools import reduce

from ranchstack.components.effects import kinds_differ
from ranchstack.components.errors import Waiting

from ..outputs import APPLIED
from ..registrations import Registrations
from ..stacks import Part
from ..wiring import Wiring
from .record import Record, as_output, current, from_variable, has_run, last_applied
from .snapshot import DEFAULT_STORE, WRITTEN, Snapshot, is_digest


def record_settings(wiring: Wiring, registrations: Registrations) -> set[Part]:
    """Export the record, once the stack's parts are built. Return the parts that it shows with no change to apply."""
    record = now = current(wiring.environment, wiring.stack)
    left_out = wiring.scope.left_out
    if not wiring.may_delete:
        record = _after_stop(wiring, now, {name for _, name, _ in registrations.seen})
    elif left_out:
        before = last_applied(wiring.environment, wiring.stack, wiring.previous.values, from_variable())
        record = {part: now[part] for part in now.keys() - left_out}
        record |= {part: before[part] for part in before.keys() & left_out}
    wiring.export(APPLIED, as_output(record))
    return {part for part, snapshots in now.items() if record.get(part) == snapshots}


def _after_stop(wiring: Wiring, now: Record, registered: set[str]) -> Record:
    outputs = wiring.previous.values
    record = last_applied(wiring.environment, wiring.stack, outputs, from_variable())
    for part, [new] in now.items():
        stop, earlier = wiring.stops.get(part), record.get(part, [])
        if stop and str(part) not in registered:  # it was refused or left out, or what it needs is not there
            continue
        # A part that waits for a person has applied its settings. One that failed may or may not have.
        if stop is None or isinstance(stop, Waiting) or not earlier or not has_run(part, outputs):
            record[part] = [reduce(_with_removed, earlier, new)]
        elif _guarded_values(new) not in map(_guarded_values, earlier):
            record[part] = [*earlier, new]
    return record


def _guarded_values(section: Snapshot) -> Snapshot:
    """Leave out the digests, on which no refusal depends, so that most failed runs add nothing to the record."""
    return {
        key: _guarded_values(value) if isinstance(value, dict) else value
        for key, value in section.items()
        if key != WRITTEN and value != {} and not is_digest(value)
    }


def _with_removed(new: Snapshot, old: Snapshot) -> Snapshot:
    """A run that stops deletes nothing, so each section that it lacked is still deployed."""
    kept = dict(new)
    for key, section in old.items():
        if isinstance(section, dict) and key != DEFAULT_STORE:
            if new.get(key) is None:
                kept[key] = section
            elif isinstance(new[key], dict) and not kinds_differ(section, new[key]):
                kept[key] = _with_removed(new[key], section)
    return kept
