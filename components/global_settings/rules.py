"""Says which of Rancher's settings cannot be set, and which values would lock ranchstack out."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, WithJsonSchema

from ..errors import Problem
from ..settings import shaped

_RANCHERS = "Rancher maintains it itself"
_OWNED = {
    "server-url": "every cluster's agent finds Rancher by it, and rancher.hostname or rancher.url decides it",
    "cacerts": "it is read-only, and follows Rancher's certificate",
    "agent-tls-mode": "the chart sets it, to match Rancher's certificate",
    "system-default-registry": "the chart sets it, from rancher.registry",
    "system-default-registry-pull-secrets": "the chart sets it, from rancher.registry",
    "system-catalog": "the chart sets it, from the value useBundledSystemChart",
    **dict.fromkeys(
        ("tls-min-version", "tls-ciphers"),
        "Rancher reads it only as it starts, and does not start with a wrong one. The ingress serves your clients",
    ),
    **dict.fromkeys(("first-login", "ui-default-landing"), "the first login sets it"),
    **dict.fromkeys(("namespace", "peer-service", "no-default-admin"), "the chart sets it"),
    **dict.fromkeys(("server-version", "server-image", "agent-image"), "Rancher's image sets it"),
    **dict.fromkeys(("install-uuid", "internal-cacerts", "internal-server-url", "server-version-type"), _RANCHERS),
}
_NO_DURATION = re.compile(r"0|(0+(\.0*)?[a-zµ]+)+")
_GENERATED_PASSWORD_LENGTH = 32
_LOGIN = "the login that renews tokens would expire during a run"
# The least value of each number, and the reason.
_LEAST = {
    "auth-token-max-ttl-minutes": (120, "ranchstack's API token would expire during a run"),
    "kubeconfig-default-token-ttl-minutes": (120, "the clusters' kubeconfigs would expire during a run"),
    "auth-user-session-ttl-minutes": (5, _LOGIN),
    "auth-user-session-idle-ttl-minutes": (5, _LOGIN),
    "crt-default-ttl-minutes": (30, "Rancher refuses less"),
    "crt-default-grace-period-minutes": (10, "Rancher refuses less"),
    "auth-user-info-max-age-seconds": (0, ""),
    "password-min-length": (0, ""),
}
_ZERO_LIFTS_THE_LIMIT = ("auth-token-max-ttl-minutes", "kubeconfig-default-token-ttl-minutes")
_CRON = (r"([\w*/,?-]+ +){4}[\w*/,?-]+|@[a-z]+( \w+)?", 'a cron expression, such as "0 0 * * *"')
_SHAPES = {
    "auth-user-info-resync-cron": _CRON,
    "user-retention-cron": _CRON,
    "public-api-body-limit": (r"[1-9]\d*Mi|[1-9]\d+Ki", "a size of 10Ki or more, or no login would fit in it"),
}


class Pair(NamedTuple):
    """Two settings of which Rancher checks each against the other's current value."""

    shorter: str
    longer: str
    defaults: tuple[int, int]
    least_gap: int


PAIRS = (
    Pair("auth-user-session-idle-ttl-minutes", "auth-user-session-ttl-minutes", (0, 960), 0),
    Pair("crt-default-grace-period-minutes", "crt-default-ttl-minutes", (180, 43200), 1),
)


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and not value.strip():
        raise ValueError("is empty. Remove the setting to restore its default.")
    return str(value).lower() if isinstance(value, int | float) else value


_ANY_SCALAR = WithJsonSchema({"anyOf": [{"type": kind} for kind in ("string", "number", "boolean")]})
SettingName = Annotated[
    str, shaped(r"[a-z0-9]+(-[a-z0-9]+)*", "the name of a Rancher setting. Give one such as ui-pl, in lower case")
]
SettingValue = Annotated[str, BeforeValidator(_as_text), _ANY_SCALAR]


def problems(values: Mapping[str, str], setting: str = "settings") -> Iterator[Problem]:
    reasons = {name: reason for name, value in values.items() if (reason := _refusal(name, value))}
    for pair in (one for one in PAIRS if reasons.keys().isdisjoint((one.shorter, one.longer))):
        shorter = int(values.get(pair.shorter, pair.defaults[0]))
        longer = int(values.get(pair.longer, pair.defaults[1]))
        if longer - shorter < pair.least_gap:
            reasons[pair.shorter if pair.shorter in values else pair.longer] = (
                f"Rancher refuses {pair.shorter} of {shorter} with {pair.longer} of {longer}. Set the first lower."
            )
    return (Problem(f"{setting}.{name}", reason) for name, reason in reasons.items())


def _refusal(name: str, value: str) -> str | None:
    if name in _OWNED:
        return f"cannot be set here: {_OWNED[name]}. Remove it."
    if name in ("disable-inactive-user-after", "delete-inactive-user-after") and not _NO_DURATION.fullmatch(value):
        return (
            f"would {name.partition('-')[0]} the users of pipelines and API keys, because using a token does not "
            "count as a login. Remove it, and disable those who leave by hand."
        )
    if name in _SHAPES and not re.fullmatch(_SHAPES[name][0], value, re.ASCII):
        return f"must be {_SHAPES[name][1]}."
    return _number_refusal(name, value) if name in _LEAST else None


def _number_refusal(name: str, value: str) -> str | None:
    if not re.fullmatch(r"\d{1,9}", value, re.ASCII):
        return "must be a whole number, with no unit."
    least, reason = _LEAST[name]
    if int(value) < least and (int(value) or name not in _ZERO_LIFTS_THE_LIMIT):
        return f"is too low: {reason}. Set at least {least}."
    if name == "password-min-length" and int(value) > _GENERATED_PASSWORD_LENGTH:
        return f"would refuse the passwords that ranchstack generates. Set at most {_GENERATED_PASSWORD_LENGTH}."
    return None
