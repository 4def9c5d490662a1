"""The commands `status` and `graph`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table
from rich.text import Text

from .console import out, plain_errors, print_json
from .options import Environment, InSandbox, Json
from .target import open_deployment

if TYPE_CHECKING:
    from ranchstack.automation import LayerStatus


def status(
    context: typer.Context,
    environment: Annotated[str | None, typer.Argument(metavar="[ENV]", help="By default every environment.")] = None,
    sandbox: InSandbox = False,
    as_json: Json = False,
) -> None:
    """Show each layer's versions and health, backup age and credentials' days left. Status 3 if any has a problem."""
    from ranchstack.automation import EngineError, Project, Refused

    found: dict[str, list[LayerStatus]] = {}
    unreadable: dict[str, str] = {}
    with plain_errors(as_json, environment):
        project = Project(context.obj)
        project.manifest()
        for name in [environment] if environment else project.environments():
            try:
                found[name] = open_deployment(context.obj, name, in_sandbox=sandbox).status()
            except (Refused, EngineError) as error:  # such as one whose key this shell lacks
                if environment:
                    raise
                found[name], unreadable[name] = [], str(error)
    layers = [layer for statuses in found.values() for layer in statuses]
    ok = not unreadable and not any(layer.needs_attention for layer in layers)
    if as_json:
        listed = [
            {"environment": name, "layers": [layer.to_json() for layer in statuses], "error": unreadable.get(name)}
            for name, statuses in found.items()
        ]
        print_json({"ok": ok, "environments": listed})
    else:
        _print_table(layers)
        for name, reason in unreadable.items():
            out.print(f"{name} cannot be read. {reason}", style="red")
    raise typer.Exit(0 if ok else 3)


def _print_table(layers: list["LayerStatus"]) -> None:
    table = Table("Stack", "Versions", "Last result", "Health", "Changed since", box=None, pad_edge=False)
    for layer in layers:
        health = {True: Text("healthy", "green"), False: Text("unhealthy", "red"), None: Text()}[layer.healthy]
        health = health if layer.health_known else Text("unknown", "yellow")
        changes = {"settings": layer.settings_changed, "upstream": layer.upstream_changed}
        changed = [name for name, has_changed in changes.items() if has_changed]
        versions = "\n".join(f"{name} {version}" for name, version in layer.versions.items())
        table.add_row(str(layer.stack), versions, layer.last_result, health, ", ".join(changed))
    out.print(table, soft_wrap=False)
    _print_ages(layers)
    for layer in layers:
        for problem in [*layer.troubles, *layer.reminders]:
            out.print(f"{layer.stack.environment} {problem}", style="red")


def _print_ages(layers: list["LayerStatus"]) -> None:
    from ranchstack.automation.backups.inventory import format_duration

    backups = Table("Environment", "Backups of", "Newest", "Schedule", box=None, pad_edge=False)
    credentials = Table("Environment", "Certificate, token or key", "Days left", box=None, pad_edge=False)
    for layer in layers:
        name = layer.stack.environment
        for source in layer.backups:
            age = f"{format_duration(source.newest.age)} ago" if source.newest else "none"
            backups.add_row(name, source.cluster, age, source.freshness.value, style="red" if source.trouble else None)
        for one in layer.credentials:
            left = "unknown" if one.error else "never expires" if one.expires is None else str(one.days_left)
            credentials.add_row(name, one.name, left, style="red" if one.problem else None)
    for table in (backups, credentials):
        if table.rows:
            out.line()
            out.print(table, soft_wrap=False)


def graph(context: typer.Context, environment: Environment, as_json: Json = False) -> None:
    """Draw the layers as Mermaid or, with --json, list the waves in which they can run."""
    from ranchstack.automation import LayerGraph, Project

    with plain_errors(as_json, environment):
        layers = LayerGraph.of(Project(context.obj).load(environment))
    if as_json:
        print_json(layers.to_json())
    else:
        print(layers.to_mermaid())
