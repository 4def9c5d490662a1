"""The output `renewals`: for each credential that `up` renews, the time from which it does."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime

from pulumi import Input, Output

from ranchstack.components.rancher.renewal import Issued

from . import request
from .outputs import RENEWALS
from .stacks import Part
from .wiring import Wiring

API_TOKEN = "rancher.api-token"


def issued(wiring: Wiring, name: str, secret: str | None) -> Issued | None:
    """Return the credential `name` with its renewal time. `secret` is its value in the last run's outputs."""
    if not isinstance(secret, str):
        return None
    recorded, asked = RENEWALS.entry(wiring.previous.values, name), os.environ.get(request.RENEW)
    return Issued(
        secret,
        datetime.fromisoformat(recorded) if recorded else None,
        "now" if asked == name else "later" if asked == request.LATER else "when-due",
        datetime.fromisoformat(due_by) if (due_by := os.environ.get(request.DUE_BY)) else None,
    )


def record(wiring: Wiring, part: Part, times: Mapping[str, Input[datetime]]) -> None:
    for name, time in times.items():
        wiring.export_entry(RENEWALS, f"{part}.{name}", Output.unsecret(Output.from_input(time).apply(_written)))


def _written(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
