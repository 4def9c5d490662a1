"""This module defines the commands create-stacks, promote and recover."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from .console import err, out, plain_errors, print_json
from .options import Allow, Environment, InSandbox, Json, names
from .target import open_deployment

if TYPE_CHECKING:
    from ranchstack.automation import Finding


def create_stacks(
    context: typer.Context, environment: Environment, sandbox: InSandbox = False, as_json: Json = False
) -> None:
    """Create the environment's missing stacks, empty, for plain `pulumi`. `up` does this by itself."""
    with plain_errors(as_json, environment):
        deployment = open_deployment(context.obj, environment, in_sandbox=sandbox, deploying=True)
        created = list(map(str, deployment.create_stacks()))
    if as_json:
        print_json({"environment": environment, "ok": True, "created": created})
    else:
        out.print(f"Created {', '.join(created)}." if created else f"Every stack of {environment} exists already.")


def promote(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="FROM", help="The environment in which the versions run now.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="The environment whose settings file is to change.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and write nothing.")] = False,
    sandbox: InSandbox = False,
    as_json: Json = False,
) -> None:
    """Write the versions that run in FROM, if it is healthy, into the settings of TO. It deploys nothing."""
    from ranchstack import automation

    with plain_errors(as_json, target):
        both = [open_deployment(context.obj, name, in_sandbox=sandbox) for name in (source, target)]
        promotion = automation.promote(*both, project=automation.Project(context.obj), write=not dry_run)
    if as_json:
        print_json(promotion.to_json())
        return
    out.print(
        promotion.diff.rstrip("\n")
        or f"Nothing to write: {target} already has every version that can be promoted from {source}."
    )
    for note in promotion.notes:
        out.print(note, style="yellow")


def recover(
    context: typer.Context,
    environment: Environment,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Repair what it finds, without asking.")] = False,
    allow: Allow = None,
    sandbox: InSandbox = False,
    as_json: Json = False,
) -> None:
    """Show what a killed run left unfinished, back up the state, and repair it. Exits with 3 if anything remains."""
    console = err if as_json else out

    def show(findings: list["Finding"]) -> None:
        for finding in findings:
            console.print(f"{finding.stack}: {finding.what}\n  {finding.cure}")

    def confirm(findings: list["Finding"]) -> bool:
        show(findings)
        return yes or (sys.stdin.isatty() and typer.confirm("Back up the state and apply these repairs?", err=True))

    with plain_errors(as_json, environment):
        deployment = open_deployment(context.obj, environment, in_sandbox=sandbox)
        recovery = deployment.recover(confirm, allow=names(allow))
    for copy in recovery.copies:
        console.print(f"The state before the repairs is saved in {copy}")
    if recovery.mended and recovery.status:
        remaining = [finding for finding in recovery.findings if finding.by_hand]
        console.print(f"Not everything is repaired. Fix this by hand, and then run `ranchstack up {environment}`:")
        show(remaining)
    elif recovery.mended:
        console.print(f"Repaired. Now run `ranchstack up {environment}`.")
    else:
        console.print("Nothing was changed. Add --yes to repair it." if recovery.findings else "Nothing needs repair.")
    if as_json:
        print_json(recovery.to_json())
    raise typer.Exit(recovery.status)
