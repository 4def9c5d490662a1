"""Validates the bindings of all layers against Rancher's identity provider and its roles."""

import re
from collections.abc import Iterator

from ranchstack.components.auth.settings import AuthSettings
from ranchstack.components.errors import Problem
from ranchstack.components.rancher.common import CommonRancherSettings
from ranchstack.components.roles.builtin import EXAMPLES, Context, contexts_of
from ranchstack.program.config import needs
from ranchstack.program.config.parsing import Parsed
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.layer import grants_in
from ranchstack.program.outputs import Outputs

from .outputs import AUTH_PROVIDER, ROLE_IDS

# What Rancher generates for a role that was created in its pages or through its API.
_GENERATED_ID = re.compile(r"(rt|gr)-[a-z0-9]{5}")


def problems(parsed: Parsed, rancher: CommonRancherSettings) -> Iterator[Problem]:
    for setting, context, grant in grants_in(parsed.settings):
        if reason := _wrong_context(rancher, grant.role, (context,)):
            yield Problem(f"{setting}.role", reason)
    for name, role in rancher.roles.items():
        for reason in filter(None, (_wrong_context(rancher, one, role.inherited_contexts) for one in role.inherits)):
            yield Problem(f"rancher.roles.{name}.inherits", reason)
    if auth := rancher.auth:
        yield from needs.secret(parsed, "authClientSecret", "rancher.auth")
        yield from _foreign_principals(parsed.settings, auth)
        is_open = auth.access_mode == "unrestricted"
        if not (auth.allowed or rancher.globally_bound or is_open) and parsed.is_whole("rancher.globalBindings"):
            example = f"{auth.provider}_{auth.principal_kinds[0]}://ID"
            yield Problem("rancher.auth.allowed", f"Rancher needs at least one. Add the administrators, as {example}.")


def warnings(settings: EnvironmentSettings, rancher: CommonRancherSettings) -> Iterator[Problem]:
    """Only Rancher knows whether these exist, and it accepts a group that does not."""
    for setting, _, grant in grants_in(settings):
        if not (grant.role in rancher.roles or contexts_of(grant.role) or _GENERATED_ID.fullmatch(grant.role)):
            message = f"{grant.role} is neither built in nor in rancher.roles. `up` refuses it unless Rancher has it."
            yield Problem(f"{setting}.role", message)
    if auth := rancher.auth:
        pattern, wanted = auth.principal_shape
        for setting, principal in _principals(settings, auth):
            if not re.fullmatch(pattern, principal.partition("://")[2]):
                yield Problem(setting, f"{principal} will match nobody. After ://, give {wanted}.")


def removal_problems(settings: EnvironmentSettings, deployed: Outputs) -> Iterator[Problem]:
    """Refuse to remove a role or the provider from under a binding. That binding's stack might not even run."""
    if not (rancher := settings.rancher):
        return
    removed_roles = ROLE_IDS.entries(deployed).keys() - rancher.roles.keys()
    removed_provider = None if rancher.auth else AUTH_PROVIDER.get(deployed)
    for setting, _, grant in grants_in(settings):
        if grant.role in removed_roles:
            yield Problem(f"{setting}.role", f"rancher.roles no longer has {grant.role}. Change or remove the binding.")
        if removed_provider and (grant.group or "").startswith(f"{removed_provider}_"):
            yield Problem(f"{setting}.group", "Rancher deletes this binding with rancher.auth. Remove it too.")


def _wrong_context(rancher: CommonRancherSettings, role: str, wanted: tuple[Context, ...]) -> str | None:
    actual = [rancher.roles[role].context] if role in rancher.roles else contexts_of(role)
    if not actual or set(actual) & set(wanted):
        return None
    return f"{role} is a {actual[0]} role. Give a {wanted[0]} role, such as {EXAMPLES[wanted[0]]}."


def _principals(settings: EnvironmentSettings, auth: AuthSettings) -> list[tuple[str, str]]:
    groups = [(f"{setting}.group", grant.group) for setting, _, grant in grants_in(settings) if grant.group]
    return [*(("rancher.auth.allowed", principal) for principal in auth.allowed), *groups]


def _foreign_principals(settings: EnvironmentSettings, auth: AuthSettings) -> Iterator[Problem]:
    prefixes = tuple(f"{auth.provider}_{kind}://" for kind in auth.principal_kinds)
    for setting, principal in _principals(settings, auth):
        if not principal.startswith(prefixes):
            reason = f"{principal} is not from the provider in rancher.auth, so it would match nobody"
            yield Problem(setting, f"{reason}. Give an id that starts with {prefixes[0]}.")
