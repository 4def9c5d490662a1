"""A run's report, for people."""

from textwrap import indent

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ranchstack.automation import Report, Result

_HEADINGS = {"preview": ("Preview", "Planned"), "drift": ("Comparison", "To mend")}
STYLES = {
    Result.SUCCEEDED: "green",
    Result.UNCHANGED: "green",
    Result.FAILED: "red",
    Result.WAITING: "yellow",
    Result.SKIPPED: "dim",
}


def print_report(report: Report, console: Console) -> None:
    if not report.layers:
        console.print(f"Nothing of {report.environment} is deployed.")
        return
    for layer in report.layers:
        if report.operation in ("preview", "drift") and layer.steps:
            console.print(str(layer.stack), style="bold")
            for step in layer.steps:
                console.print(f"  {step}")
    headings = _HEADINGS.get(report.operation, ("Result", "Changes"))
    table = Table("Stack", *headings, "Time", box=None, pad_edge=False)
    for layer in report.layers:
        result = Text(layer.result, style=STYLES[layer.result])
        table.add_row(str(layer.stack), result, layer.summary, f"{layer.seconds:.0f} s")
    console.print(table, soft_wrap=False)
    if spared := sum(layer.result is Result.UNCHANGED and not layer.attempts for layer in report.layers):
        console.print(
            f"{spared} of them had the same inputs as last time, and did not run. `ranchstack status` checks their "
            "health, `ranchstack drift` finds changes by hand, and --force runs them."
        )
    for layer in report.layers:
        for warning in layer.warnings:
            console.print(f"Warning from {layer.stack}: {warning}", style="yellow")
        for kept in layer.kept:
            console.print(f"Kept from {layer.stack}: {kept}")
        if layer.error:
            console.print(f"\n{layer.stack}: {layer.result}", style=STYLES[layer.result])
            console.print(indent(layer.error, "  "))
