"""`check`: settings, the resource graph and the policies, with no engine, network, credentials or passphrase."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ranchstack.components.errors import Problem, Refused
from ranchstack.components.settings import name_hint
from ranchstack.policies.rules import RULES
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project
from ranchstack.program.config.validation import offline_problems

from .graph import Graph, PlannedResource
from .resource_types import HELM_RELEASE
from .whole_graph import whole_graph


@dataclass(frozen=True)
class CheckReport:
    problems: list[Problem]
    warnings: list[Problem] = field(default_factory=list)
    resources: list[PlannedResource] = field(default_factory=list)
    has_all_extensions: bool = False
    """Whether `resources` has every resource that the project's functions add to the layers."""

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
        graph = whole_graph(loaded)
    except Refused as refusal:
        return CheckReport(list(refusal.problems))
    report = _report(loaded, graph)
    # These are not in check_environment, which `up` calls too: it knows what is deployed, and what would be deleted.
    problems = [*loaded.origins.explained(offline_problems(loaded.settings)), *report.problems]
    if not graph.calls_run:
        message = "a stack in which it does not call run() would lose its layers. Call ranchstack.program.run()."
        problems.append(Problem(project.program.name, message))
    return replace(report, problems=problems)


def check_environment(environment: Environment, environ: Mapping[str, str] | None = None) -> CheckReport:
    """Check the graph. The project's own code runs with the variables `environ`, by default this process's."""
    return _report(environment, whole_graph(environment, environ))


def _report(environment: Environment, graph: Graph) -> CheckReport:
    settings, resources = environment.settings, graph.resources
    records = [resource.record() for resource in resources]
    violations = [
        Problem(record.name, f"policy {rule.name}: {message}")
        for rule in RULES
        for record, message in rule.violations(records, settings.exempt_resources.get(rule.name, []))
    ]
    names = [resource.name for resource in resources]
    unadoptable = [
        Problem(f"adopt.{name}", f"names no resource. {name_hint(name, names)}")
        for name in settings.adopt
        if name not in names
    ] + [
        Problem(
            f"adopt.{resource.name}", "a Helm release cannot be imported. docs/migrating.md shows how to take it over."
        )
        for resource in resources
        if resource.name in settings.adopt and resource.type == HELM_RELEASE
    ]
    problems, warnings = [*graph.problems, *unadoptable], [*environment.warnings, *graph.warnings]
    # A resource of the project's own may be in every stack.
    (warnings if settings.disposable else problems).extend(dict.fromkeys(violations))
    return CheckReport(problems, warnings, resources, graph.has_all_extensions)
