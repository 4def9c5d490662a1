"""`check`: settings, the resource graph and the policies, with no engine, network, credentials or passphrase."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.settings import name_hint
from ranchstack.policies.rules import RULES
from ranchstack.program.environment import Environment
from ranchstack.program.guards import aks
from ranchstack.program.project import Project

from .graph import PlannedResource, planned_resources


@dataclass(frozen=True)
class CheckReport:
    problems: list[Problem]
    warnings: list[Problem] = field(default_factory=list)
    resources: list[PlannedResource] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self, *, show_secrets: bool = False) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "problems": [asdict(problem) for problem in self.problems],
            "warnings": [asdict(warning) for warning in self.warnings],
            "resources": [resource.to_json(show_secrets=show_secrets) for resource in self.resources],
        }


def check(project: Project, environment: str) -> CheckReport:
    try:
        loaded = project.load(environment)
        report = check_environment(loaded)
    except Refused as refusal:
        return CheckReport(list(refusal.problems))
    # These are not in check_environment, which `up` calls too: its guards know whether the cluster exists.
    return replace(report, problems=[*aks.offline_problems(loaded.settings), *report.problems])


def check_environment(environment: Environment) -> CheckReport:
    settings, resources = environment.settings, planned_resources(environment)
    records = [resource.record() for resource in resources]
    violations = [
        Problem(record.name, f"policy {rule.name}: {message}")
        for rule in RULES
        for record, message in rule.violations(records, settings.exempt_resources.get(rule.name, []))
    ]
    names = [resource.name for resource in resources]
    strays = [
        Problem(f"adopt.{name}", f"names no resource. {name_hint(name, names)}")
        for name in settings.adopt
        if name not in names
    ] + [
        Problem(
            f"adopt.{resource.name}", "a Helm release cannot be imported. docs/migrating.md shows how to take it over."
        )
        for resource in resources
        if resource.name in settings.adopt and resource.type == "kubernetes:helm.sh/v3:Release"
    ]
    if settings.disposable:
        return CheckReport(strays, [*environment.warnings, *violations], resources)
    return CheckReport([*strays, *violations], environment.warnings, resources)
