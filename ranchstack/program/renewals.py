"""The output `renewals`: for each credential that `up` renews, the time from which it does."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pulumi import Input, Output

from ranchstack.components.rancher.renewal import Issued

from .layers import Part
from .wiring import Wiring

RENEWALS = "renewals"
API_TOKEN = "rancher.api-token"
# The names of earlier API tokens that still work, for `rotate` to revoke.
FORMER_TOKENS = "rancherFormerTokens"

# For one run: a name to renew at once, or LATER.
VARIABLE = "RANCHSTACK_RENEW"
LATER = "later"


def keeps_to_a_plan() -> bool:
    return os.environ.get(VARIABLE) == LATER


def issued(wiring: Wiring, name: str, key: str, cluster: str | None = None) -> Issued | None:
    """What the last run left in the output `key`."""
    outputs: Mapping[str, Any] = wiring.previous.values
    secret = outputs.get(key, {}).get(cluster) if cluster else outputs.get(key)
    if not isinstance(secret, str):
        return None
    recorded, asked = outputs.get(RENEWALS, {}).get(name), os.environ.get(VARIABLE)
    return Issued(
        secret,
        datetime.fromisoformat(recorded) if recorded else None,
        "now" if asked == name else "later" if asked == LATER else "when-due",
    )


def record(wiring: Wiring, part: Part, times: Mapping[str, Input[datetime]]) -> None:
    for name, time in times.items():
        wiring.export(RENEWALS, Output.unsecret(Output.from_input(time).apply(_written)), f"{part}.{name}")


def _written(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
