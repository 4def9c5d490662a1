"""The command `access`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import typer

from .console import out, plain_errors, print_json
from .options import Environment, InSandbox, Json
from .target import open_deployment

if TYPE_CHECKING:
    from ranchstack.automation import AccessGrant, AccessReport

Rules = Sequence[Mapping[str, list[str]]]


def access(context: typer.Context, environment: Environment, sandbox: InSandbox = False, as_json: Json = False) -> None:
    """Show who can do what in Rancher, and where. Status 3 if there is a grant that the settings do not have."""
    with plain_errors(as_json, environment):
        report = open_deployment(context.obj, environment, in_sandbox=sandbox).access()
    if as_json:
        print_json(report.to_json())
    else:
        _print_roles(report)
        _print_grants(report)
        _print_verdict(report)
    raise typer.Exit(0 if report.ok else 3)


def _print(line: str, style: str | None = None) -> None:
    """Print one line. Rancher's users choose the names in it, which must not pass for more of the report."""
    from ranchstack.automation.plan_text import one_line

    out.print(one_line(line), style=style)


def _print_roles(report: "AccessReport") -> None:
    for scope, roles in report.roles.items():
        for role in roles.values():
            title = f" ({role['displayName']})" if role["displayName"] not in (None, role["name"]) else ""
            _print(f"{scope.capitalize()} role {role['name']}{title}", "bold")
            for line in _role_lines(role):
                _print(f"  {line}")
    out.print()


def _role_lines(role: Mapping[str, Any]) -> Iterator[str]:
    if not role["exists"]:
        yield "Rancher has no such role"
    if inherited := role.get("inherits") or role.get("inheritedClusterRoles"):
        yield f"includes {', '.join(inherited)}"
    for external in role["externalRoles"]:
        yield f"has the rules of the cluster's own ClusterRole {external}"
    yield from _rule_lines(role["rules"])
    for namespace, rules in role.get("namespacedRules", {}).items():
        yield from _rule_lines(rules, f"in {namespace}, ")
    yield from _rule_lines(role.get("clusterRules", []), "on every downstream cluster, ")
    for namespace, rules in role.get("inheritedNamespacedRules", {}).items():
        yield from _rule_lines(rules, f"in {namespace} on every downstream cluster, ")
    yield from _rule_lines(role.get("fleetWorkspaceRules", []), "in Fleet's workspaces, ")
    if verbs := role.get("fleetWorkspaceVerbs"):
        yield f"{' '.join(verbs)}: fleetworkspaces.management.cattle.io"


def _rule_lines(rules: Rules, where: str = "") -> list[str]:
    """Return a line for each set of verbs, with the resources named as kubectl names them."""
    targets: dict[str, list[str]] = defaultdict(list)
    for rule in rules:
        only = f" [{' '.join(rule['resourceNames'])}]" if "resourceNames" in rule else ""
        resources = [
            f"{resource}.{group}{only}" if group else f"{resource}{only}"
            for group in rule.get("apiGroups", [""])
            for resource in rule.get("resources", [])
        ]
        urls = [f"URL {url}" for url in rule.get("nonResourceURLs", [])]
        targets[" ".join(sorted(rule.get("verbs", [])))] += [*resources, *urls]
    return [f"{where}{verbs}: {', '.join(dict.fromkeys(named))}" for verbs, named in targets.items()]


def _print_grants(report: "AccessReport") -> None:
    """Print columns, but no table, which would cut the ids."""
    subjects = max((len(str(grant.subject)) for grant in report.grants), default=0)
    roles = max((len(grant.role) for grant in report.grants), default=0)
    for place, grants in groupby(report.grants, _place):
        _print(place, "bold")
        for grant in grants:
            line = f"{grant.subject!s:{subjects}}  {grant.role:{roles}}  {_source(grant)}"
            _print(f"  {line}" if grant.managed else f"! {line}", None if grant.managed else "red")


def _place(grant: "AccessGrant") -> str:
    if grant.project:
        return f"Project {grant.project} on {grant.cluster}"
    return f"Cluster {grant.cluster}" if grant.cluster else grant.scope.capitalize()


def _source(grant: "AccessGrant") -> str:
    source = grant.source
    if source.kind == "setting":
        return source.detail
    binding = f" (binding {grant.binding_id})" if grant.binding_id and not grant.managed else ""
    return f"{source.kind}: {source.detail}{binding}"


def _print_verdict(report: "AccessReport") -> None:
    out.print()
    if report.not_covered:
        clusters = ", ".join(map(str, report.not_covered))
        _print(f"Not covered, because {report.environment} does not have these clusters: {clusters}.", "yellow")
    if report.ok:
        _print(f"No unmanaged grant among {len(report.grants)}.", "green")
    else:
        fix = "Remove each in Rancher, or declare it in the settings."
        _print(f"Unmanaged grants, marked with !: {len(report.unmanaged)} of {len(report.grants)}. {fix}", "red")
