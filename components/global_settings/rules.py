"""Says which of Rancher's settings cannot be set, and which values would lock ranchstack out."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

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
    **dict.fromkeys(("first-login", "ui-default-landing"), "the first login sets it"),
    **dict.fromkeys(("namespace", "peer-service", "no-default-admin"), "the chart sets it"),
    **dict.fromkeys(("server-version", "server-image", "agent-image"), "Rancher's image sets it"),
    **dict.fromkeys(("install-uuid", "internal-cacerts", "internal-server-url", "server-version-type"), _RANCHERS),
}
_NO_DURATION = re.compile(r"0|(0+(\.0*)?[a-zµ]+)+")
_GENERATED_PASSWORD_LENGTH = 32
_HOUR = 60
# The least minutes, if 0 does not lift the limit, and what would expire during a run.
_LIFETIMES = {
    "auth-token-max-ttl-minutes": (2 * _HOUR, "ranchstack's API token"),
    "kubeconfig-default-token-ttl-minutes": (2 * _HOUR, "the clusters' kubeconfigs"),
    "auth-user-session-ttl-minutes": (5, "the login with which tokens are renewed"),
    "auth-user-session-idle-ttl-minutes": (5, "the login with which tokens are renewed"),
}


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
    for name, value in values.items():
        if name in _OWNED:
            yield Problem(f"{setting}.{name}", f"cannot be set here: {_OWNED[name]}. Remove it.")
        elif reason := _lockout(name, value):
            yield Problem(f"{setting}.{name}", reason)
    session, idle = (values.get(f"auth-user-session-{kind}-minutes", "") for kind in ("ttl", "idle-ttl"))
    if _is_number(idle) and _is_number(session) and int(idle) > int(session):
        message = f"is longer than a whole session, which Rancher refuses. Set at most {session}."
        yield Problem(f"{setting}.auth-user-session-idle-ttl-minutes", message)


def _is_number(value: str) -> bool:
    return bool(re.fullmatch(r"\d{1,9}", value, re.ASCII))


def _lockout(name: str, value: str) -> str | None:
    if name in ("disable-inactive-user-after", "delete-inactive-user-after") and not _NO_DURATION.fullmatch(value):
        return (
            f"would {name.partition('-')[0]} the users of pipelines and API keys, because using a token does not "
            "count as a login. Remove it, and end people's access in the identity provider."
        )
    if (name in _LIFETIMES or name == "password-min-length") and not _is_number(value):
        return "must be a whole number, with no unit."
    if name == "password-min-length" and int(value) > _GENERATED_PASSWORD_LENGTH:
        return f"would refuse the passwords that ranchstack generates. Set at most {_GENERATED_PASSWORD_LENGTH}."
    if name in _LIFETIMES and 0 < int(value) < (least := _LIFETIMES[name][0]):
        return f"would let {_LIFETIMES[name][1]} expire during a run. Set at least {least}."
    return None
