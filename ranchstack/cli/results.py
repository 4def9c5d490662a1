"""This module prints a run's report for people."""

from operator import attrgetter
from textwrap import indent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ranchstack.automation import Refused, Report, Result
from ranchstack.automation.plan_text import NOT_APPLIED, one_line, printable, rollout_lines, step_lines

_HEADINGS = {"preview": ("Preview", "Planned"), "drift": ("Comparison", "To repair")}
_STEP_STYLES = {"create": "green", "delete": "red", "replace": "red", "update": "yellow", "unprotect": "yellow"}
STYLES = {
    Result.SUCCEEDED: "green",
    Result.UNCHANGED: "green",
    Result.FAILED: "red",
    Result.WAITING: "yellow",
    Result.SKIPPED: "dim",
}


def print_report(report: Report, console: Console) -> None:
    if report.layers:
        _print_layers(report, console)
    elif not report.all_problems:
        console.print(f"Nothing of {report.environment} is deployed.")
    for backup in report.backups:
        console.print(printable(f"Backup: {backup}"))
    if problems := report.all_problems:
        console.print(printable(f"\n{Refused(problems)}"), style="red")
    if report.ok and report.rancher_url:
        console.print(printable(f"Rancher: {report.rancher_url}"), style="bold")


def _print_layers(report: Report, console: Console) -> None:
    for layer in report.layers:
        if (steps := layer.steps if report.operation in _HEADINGS else layer.unapplied) or layer.effects:
            console.print(f"{layer.stack}: {NOT_APPLIED}" if layer.unapplied else str(layer.stack), style="bold")
            for step in sorted(steps, key=attrgetter("name")):
                first, *details = step_lines(step)
                console.print(f"  {first}", style=_STEP_STYLES.get(step.operation))
                for line in details:
                    console.print(f"  {line}")
            for effect in layer.effects:
                console.print(f"  {one_line(effect)}")
    for line in rollout_lines(report.rollout):
        console.print(line)
    headings = _HEADINGS.get(report.operation, ("Result", "Changes"))
    table = Table("Stack", *headings, "Time", box=None, pad_edge=False)
    for layer in report.layers:
        result = Text(layer.result, style=STYLES[layer.result])
        table.add_row(str(layer.stack), result, layer.summary, f"{layer.seconds:.0f} s")
    console.print(table, soft_wrap=False)
    if skipped := sum(layer.result is Result.UNCHANGED and not layer.attempts for layer in report.layers):
        console.print(
            f"{skipped} of them had the same inputs as last time, and did not run. `ranchstack drift` finds changes "
            "made outside Pulumi, and --force runs them."
        )
    for layer in report.layers:
        for warning in layer.warnings:
            console.print(printable(f"Warning from {layer.stack}: {warning}"), style="yellow")
        for kept in layer.kept:
            console.print(printable(f"Kept from {layer.stack}: {kept}"))
        for problem in layer.troubles:
            console.print(printable(f"Health of {layer.stack}: {problem}"), style="yellow")
        if layer.error and not layer.problems:  # those follow the whole report
            console.print(f"\n{layer.stack}: {layer.result}", style=STYLES[layer.result])
            console.print(indent(printable(layer.error), "  "))
