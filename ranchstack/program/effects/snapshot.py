"""The settings that shape one part of an environment, as plain data that holds nothing free-form."""

import re
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from ranchstack.components.backups.settings import BackupSettings, NoTokenStore
from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.effects import ALWAYS, KIND, ROUTINE, ComparedAs, Effect, rules_of
from ranchstack.components.naming import physical_name
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.components.rancher.settings import RancherSettings
from ranchstack.components.settings import Settings, release_of

from ..digests import digest
from ..layers import Part
from ..settings import EnvironmentSettings
from ..token_store import token_store
from ..versions.proven import versions_of

Snapshot = dict[str, Any]
"""Shaped like a settings file, with a cluster's section directly under its layer. A key that is absent is unknown."""

WRITTEN = "_written"
"""In each section, the names of the settings that were not left to their defaults."""

DEFAULT_STORE = "defaultTokenStore"
"""Where a downstream cluster's tokens are kept while there is no `backups` section to say so."""

_FIRST_WITH_TRAEFIK = (1, 36)
_UNTAGGED = {RancherSettings: "installed", ExistingRancherSettings: "existing"}


def with_defaults(settings: EnvironmentSettings, name_prefix: str) -> EnvironmentSettings:
    """Fill in the defaults that the models cannot know, so that writing one out is no change."""
    filled: dict[str, Any] = {}
    if settings.backups:
        filled["backups"] = settings.backups.model_copy(
            update={"token_store": token_store(settings) or NoTokenStore(), **_place(settings.backups, name_prefix)}
        )
    if isinstance(settings.cluster, AksSettings):
        filled["cluster"] = _aks(settings.cluster, name_prefix)
    filled["downstream"] = {
        name: cluster.model_copy(
            update={"ingress": default_ingress(cluster.kubernetes_version or settings.versions.downstream)}
        )
        if cluster.kind == "rke2" and not cluster.ingress
        else cluster
        for name, cluster in settings.downstream.items()
    }
    return settings.model_copy(update=filled)


def default_ingress(version: str | None) -> str | None:
    """Return RKE2's choice, or None where that depends on the version at which the cluster began."""
    return "ingress-nginx" if version and release_of(version) < _FIRST_WITH_TRAEFIK else None


def _aks(cluster: AksSettings, name_prefix: str) -> AksSettings:
    logs = cluster.log_analytics
    if logs and logs.workspace_location == cluster.location:
        logs = logs.model_copy(update={"workspace_location": None})
    prefix = cluster.dns_prefix or physical_name(name_prefix, limit=54)
    return cluster.model_copy(update={"dns_prefix": prefix, "log_analytics": logs})


def _place(backups: BackupSettings, name_prefix: str) -> dict[str, str]:
    if backups.kind == "existing":
        return {"folder": backups.folder or physical_name(name_prefix, limit=63)}
    return {"bucket": without_account(backups.bucket or f"{physical_name(name_prefix, 'etcd', limit=50)}-ACCOUNT")}


def without_account(bucket: str) -> str:
    """A default name ends with the account's id, which the settings of a disposable environment need not give."""
    return re.sub(r"-\d{12}$", "-ACCOUNT", bucket)


def snapshot(settings: EnvironmentSettings, part: Part) -> Snapshot:
    """`settings` come from `with_defaults`. If they lack `part`, its section is None."""
    section = getattr(settings, part.layer)
    own = section.get(part.cluster) if part.cluster else section
    found = {"disposable": settings.disposable, part.layer: own and _section(own)}
    if own is None:
        return found
    kind = getattr(own, "kind", None)
    if (part.layer, kind) in (("backups", "managed"), ("cluster", "rke2")):
        found["aws"] = _section(settings.aws)
    elif kind == "aks":
        found["azure"] = _section(settings.azure)
    # These set the schedule of their own snapshots, and do so even when the backups layer has no stack left to object.
    if kind in ("rke2", "rke1"):
        found["backups"] = settings.backups and _section(settings.backups, skip="oldVersionDays")
    if (part.layer, kind) == ("downstream", "rke2") and not settings.backups and (store := token_store(settings)):
        found[DEFAULT_STORE] = _section(store)
    if kind != "existing" and not isinstance(own, ExistingRancherSettings):
        found["versions"] = versions_of(settings, part)
    return found


def is_same(old: Any, new: Any) -> bool:
    """Another release may have recorded as a digest what this one keeps as it is, or the other way round."""
    return bool(old == new or old == _digested(new) or _digested(old) == new)


def is_digest(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("#")


def compared_as(field: FieldInfo) -> ComparedAs | None:
    return next((marker for marker in field.metadata if isinstance(marker, ComparedAs)), None)


def _section(settings: Settings, skip: str = "") -> Snapshot:
    found: Snapshot = {"kind": _UNTAGGED[type(settings)]} if type(settings) in _UNTAGGED else {}
    written = []
    for name, field in type(settings).model_fields.items():
        key, rules, value = str(field.alias), rules_of(field), getattr(settings, name)
        if rules == [KIND]:
            found["kind"] = value
        elif rules != [ROUTINE] and key != skip:
            marker = compared_as(field)
            found[key] = _value(marker.value(settings) if marker else value, field)
            if name in settings.model_fields_set and not isinstance(found[key], dict):
                written.append(key)
    return found | {WRITTEN: " ".join(written)}


def _value(value: Any, field: FieldInfo) -> Any:
    if isinstance(value, Settings):
        return _section(value)
    if isinstance(value, dict) and all(isinstance(item, Settings) for item in value.values()):
        return {name: _section(item) for name, item in value.items()}
    plain = to_jsonable_python(value, by_alias=True)
    # A refusal quotes the old value, and a condition reads it. No such setting is free-form.
    is_read = any(rule.effect in (Effect.CONSENT, Effect.FIXED) or rule.when != ALWAYS for rule in rules_of(field))
    return plain if is_read or plain is None or isinstance(plain, int) else _digested(plain)


def _digested(value: Any) -> str:
    return f"#{digest(value)[:8]}"
