"""The command `rotate`."""

import sys
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from .console import err, out, plain_errors, print_json
from .options import Allow, Environment, InSandbox, Json, Parallel, Timeout, Yes, names
from .target import open_deployment

if TYPE_CHECKING:
    from ranchstack.automation import Rotation


def rotate(
    context: typer.Context,
    environment: Environment,
    what: Annotated[str, typer.Argument(metavar="WHAT", help="backup-keys, deploy-key or api-token.")],
    cluster: Annotated[
        list[str] | None, typer.Option("--cluster", metavar="NAME", help="Only this cluster's key. Repeatable.")
    ] = None,
    wait: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, help="How long nodes may take to get a new backup key.")
    ] = 1800,
    yes: Yes = False,
    allow: Allow = None,
    timeout: Timeout = 3600,
    parallel: Parallel = 4,
    sandbox: InSandbox = False,
    as_json: Json = False,
) -> None:
    """Create and verify a new credential, move its consumers to it, then revoke the old. Run it again to resume."""
    from ranchstack.automation import Refused, RunOptions

    from .progress import Progress

    progress = Progress()

    def confirm(plan: list[str]) -> bool:
        with progress.hidden():
            err.print("\n".join(plan))
            return typer.confirm(f"Go ahead with {environment}?", err=True)

    with plain_errors(as_json, environment):
        if not yes and not sys.stdin.isatty():
            raise Refused.because("--yes", "there is no terminal to ask on. Add --yes to go ahead without asking.")
        deployment = open_deployment(
            context.obj, environment, in_sandbox=sandbox, deploying=True, observer=progress.observer
        )
        options = RunOptions(allow=names(allow), timeout_seconds=timeout, parallel=parallel)
        with progress.shown():
            rotation = deployment.rotate(
                what, options, clusters=cluster or (), wait_seconds=wait, confirm=None if yes else confirm
            )
    _print(rotation, err if as_json else out)
    if as_json:
        print_json(rotation.to_json())
    raise typer.Exit(rotation.status)


def _print(rotation: "Rotation", console: Console) -> None:
    from .results import STYLES

    for layer in rotation.layers:
        if layer.error:
            console.print(f"{layer.stack}: {layer.result}", style=STYLES[layer.result])
            console.print(indent(layer.error, "  "))
    for outcome in rotation.credentials:
        console.print(f"{outcome.name}: {outcome.phase}", style="green" if outcome.phase == "rotated" else "yellow")
        if outcome.message:
            console.print(indent(outcome.message, "  "))
    if rotation.status:
        console.print("The rotation has not finished. Run the same command again to resume it.")
