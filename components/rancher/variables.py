"""Checks the variables in `extraEnv`. Rancher takes CATTLE_X_Y for its setting x-y, which then becomes read-only."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_READ_ONLY = "makes the setting {} read-only, and the first login, which sets it, would fail."
_REFUSED = {
    "CATTLE_SERVER_URL": f"{_READ_ONLY.format('server-url')} Remove it: rancher.hostname decides the URL.",
    "CATTLE_UI_DEFAULT_LANDING": f"{_READ_ONLY.format('ui-default-landing')} Remove it.",
    "CATTLE_BOOTSTRAP_PASSWORD": "replaces the first login's password. Remove it, and use the secret adminPassword.",
    "CATTLE_CACERTS": "replaces the CA that agents trust. Remove it: rancher.tls decides the CA.",
    "CATTLE_SERVER_VERSION": "hides which version Rancher runs. Remove it: versions.rancher decides that.",
}


def refused_variables(extra_env: Any, limited: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield what is wrong with each variable. Those in `limited` may have one of the given values."""
    if not isinstance(extra_env, list | None):
        yield "must be a list, in which each variable has a name and a value."
        return
    for variable in extra_env or []:
        name = str(variable.get("name")) if isinstance(variable, Mapping) else ""
        if name in _REFUSED:
            yield f"{name} {_REFUSED[name]}"
        elif name in limited and variable.get("value") not in limited[name]:
            yield f"{name} contradicts the settings, which need {limited[name][0]}. Remove it."
