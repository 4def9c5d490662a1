"""The output in which a stack records the settings that it last applied. It is plain, so that it reads with no key."""

import base64
import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .. import layers
from ..digests import DIGESTS, settings_digest
from ..environment import Environment
from ..layers import Part, StackId
from ..published import DOWNSTREAM, MANAGEMENT, RANCHER
from ..renewals import RENEWALS
from .earlier_outputs import shown_by
from .snapshot import Snapshot, snapshot, with_defaults

APPLIED = "appliedSettings"
# What the commands have found in the history and the resources of a stack, which the program cannot read.
_RECOVERED = "RANCHSTACK_APPLIED_SETTINGS"

Record = dict[Part, list[Snapshot]]
"""A part's first snapshot was applied. Any others are of later runs that failed, and may be in effect."""

# Each of these outputs is there once the part's main resource exists. Until then, a mistake can be corrected freely.
_EXISTS = {"backups": "backupBucket", "cluster": MANAGEMENT.keys["identifier"], "rancher": RANCHER.keys["url"]}


def as_output(record: Record) -> list[dict[str, str]]:
    """Parts that are alike share an entry, and each entry is one text, because the engine saves it at every step."""
    alike: dict[str, list[str]] = {}
    for part, snapshots in record.items():
        alike.setdefault(json.dumps(snapshots, sort_keys=True, separators=(",", ":")), []).append(str(part))
    entries = ({"parts": " ".join(sorted(parts)), "settings": text} for text, parts in alike.items())
    return sorted(entries, key=lambda entry: entry["parts"])


def from_output(entries: list[dict[str, str]]) -> Record:
    record: Record = {}
    for entry in entries:
        parts = (Part(*name.split(".", 1)) for name in entry["parts"].split())
        record |= dict.fromkeys(parts, json.loads(entry["settings"]))
    return record


def as_variable(recovered: Record) -> dict[str, str]:
    """Compressed, because a variable holds at most 128 KiB."""
    return {_RECOVERED: base64.b64encode(zlib.compress(json.dumps(as_output(recovered)).encode())).decode()}


def from_variable() -> Record:
    text = os.environ.get(_RECOVERED)
    return from_output(json.loads(zlib.decompress(base64.b64decode(text)))) if text else {}


def current(environment: Environment, stack: StackId) -> Record:
    settings = with_defaults(environment.settings, environment.name_prefix)
    return {part: [snapshot(settings, part)] for part in filter(stack.holds, layers.parts(settings))}


def stored(outputs: Mapping[str, Any]) -> Record:
    record = from_output(outputs.get(APPLIED, []))
    return {part: snapshots for part, snapshots in record.items() if _exists(part, outputs)}


def last_applied(environment: Environment, stack: StackId, outputs: Mapping[str, Any], recovered: Record) -> Record:
    """Return the stack's record, or for a stack that has none the nearest to one."""
    if APPLIED in outputs:
        return recovered | stored(outputs)
    known = {part: [shown] for part, shown in shown_by(outputs).items()} | recovered
    if last := outputs.get(DIGESTS, {}).get(str(stack), {}).get("settings"):
        protected = replace(environment, settings=environment.settings.model_copy(update={"disposable": False}))
        for candidate in (environment, protected):
            if settings_digest(candidate, stack) == last:
                return known | current(candidate, stack)
    return known


def has_run(part: Part, outputs: Mapping[str, Any]) -> bool:
    """Rancher's record of a cluster exists before its nodes do. The secrets among `outputs` may be encrypted."""
    if part.layer != "downstream":
        return True
    return part.cluster in outputs.get(DOWNSTREAM.keys["kubeconfig"], {}) or f"{part}.kubeconfig" in outputs.get(
        RENEWALS, {}
    )


def _exists(part: Part, outputs: Mapping[str, Any]) -> bool:
    if part.layer == "downstream":
        return bool(outputs.get(DOWNSTREAM.keys["identifier"], {}).get(part.cluster))
    return part.layer not in _EXISTS or bool(outputs.get(_EXISTS[part.layer]))
