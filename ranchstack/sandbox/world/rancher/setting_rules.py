"""Checks a setting's new value, as Rancher and its webhook do."""

import re
from collections.abc import Callable
from datetime import datetime

from .errors import RancherError, denied

Lookup = Callable[[str], str]
"""A lookup returns the present value of another setting."""

_SESSION, _DISABLE, _DELETE = (
    "auth-user-session-ttl-minutes",
    "disable-inactive-user-after",
    "delete-inactive-user-after",
)
_JOIN_TTL, _JOIN_GRACE = "crt-default-ttl-minutes", "crt-default-grace-period-minutes"
_MINUTES = {"ns": 1 / 6e10, "us": 1 / 6e7, "ms": 1 / 6e4, "s": 1 / 60, "m": 1, "h": 60}
_DURATION_PART = rf"(\d+\.?\d*|\.\d+)({'|'.join(_MINUTES)})"


def admit(name: str, value: str, lookup: Lookup) -> None:
    """An empty value restores the default, except in the three settings that Rancher itself parses as numbers."""
    try:
        _check_in_rancher(name, value, lookup)
    except ValueError as error:
        raise RancherError(422, f"{name}: {error}") from None
    try:
        if value:
            _check_in_webhook(name, value, lookup)
    except ValueError as error:
        raise denied(f"value: {error}") from None


def _check_in_rancher(name: str, value: str, lookup: Lookup) -> None:
    if name == "auth-user-info-max-age-seconds":
        _minutes(f"{value.removeprefix('-')}s")
    elif name == "auth-user-info-resync-cron" and value:
        _check_cron(value)
    elif name == _JOIN_TTL and (int(value) < 30 or int(value) <= int(lookup(_JOIN_GRACE))):
        raise ValueError(f"must be at least 30, and greater than {_JOIN_GRACE}")
    elif name == _JOIN_GRACE and not 10 <= int(value) < int(lookup(_JOIN_TTL)):
        raise ValueError(f"must be at least 10, and less than {_JOIN_TTL}")


def _check_in_webhook(name: str, value: str, lookup: Lookup) -> None:
    if name == _SESSION:
        if int(value) < 0:
            raise ValueError("negative value")
        for other in (_DISABLE, _DELETE):
            if 0 < _minutes(lookup(other) or "0") < int(value):
                raise ValueError(f"can't be greater than {other}")
    elif name == "auth-user-session-idle-ttl-minutes" and not 1 <= int(value) <= int(lookup(_SESSION)):
        raise ValueError(f"must be at least 1, and can't be greater than {_SESSION}")
    elif name == _DELETE and 0 < _minutes(value) < 336 * 60:
        raise ValueError("must be at least 336h0m0s")
    elif name in (_DISABLE, _DELETE) and 0 < _minutes(value) < int(lookup(_SESSION)):
        raise ValueError(f"can't be less than {_SESSION}")
    elif name == "user-retention-cron":
        _check_cron(value)
    elif name == "user-last-login-default" and not datetime.fromisoformat(value).tzinfo:
        raise ValueError("not an RFC 3339 time")


def _minutes(duration: str) -> float:
    """Parse one of Go's durations, which have no unit for days."""
    if not re.fullmatch(rf"0|({_DURATION_PART})+", duration):
        raise ValueError(f'invalid duration "{duration}"')
    return sum(float(number) * _MINUTES[unit] for number, unit in re.findall(_DURATION_PART, duration))


def _check_cron(schedule: str) -> None:
    if not schedule.startswith("@") and len(schedule.split()) != 5:
        raise ValueError("expected exactly 5 fields")
