"""This module defines the commands sandbox up, down and run."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from .console import err, out, plain_errors
from .target import sandbox_of

app = typer.Typer(
    help="Simulated clouds and servers for trying changes locally, one set a project.", no_args_is_help=True
)


@app.command()
def up(
    context: typer.Context,
    charts: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Serve the real charts in this folder.", exists=True, file_okay=False),
    ] = None,
) -> None:
    """Install what is missing and start the servers. Commands with --sandbox do this by themselves."""
    with plain_errors():
        sandbox_of(context.obj).up(err.print, charts.resolve() if charts else None)
    out.print("The sandbox is running. `ranchstack sandbox down` stops it.")


@app.command()
def down(context: typer.Context) -> None:
    """Stop the servers and delete what was deployed in them."""
    with plain_errors():
        sandbox_of(context.obj).down()
    out.print("The sandbox is stopped.")


@app.command()
def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(help="Put it after --, as in: -- pulumi up -s dev")],
    environment: Annotated[
        str | None,
        typer.Option("--env", metavar="ENV", help="The environment to simulate. By default, that of -s STACK."),
    ] = None,
) -> None:
    """Run any command (pulumi, kubectl, helm) in the sandbox's environment and copy of the project."""
    from ranchstack.automation import Deployment, Project, Refused

    with plain_errors():
        project = Project(context.obj)
        project.manifest()
        environment = environment or _environment_named_in(command, project.environments())
        sandbox = sandbox_of(context.obj)
        sandbox.up(err.print)
        rehearsal = sandbox.rehearsal(environment)
        if environment and _needs_stacks(command):
            try:
                Deployment(Project(rehearsal.folder), environment, environ=rehearsal.environ).create_stacks()
            except Refused as refusal:  # the command may be the one that fixes it, or belong to another program
                err.print(f"The stacks of {environment} were not created.\n{refusal}", style="yellow")
        os.chdir(rehearsal.folder)
        try:
            os.execvpe(command[0], command, rehearsal.environ)
        except FileNotFoundError:
            raise Refused.because(command[0], "there is no such command on the sandbox's PATH.") from None


def _needs_stacks(command: list[str]) -> bool:
    """Return whether it is a `pulumi` command that does not create a stack itself."""
    return Path(command[0]).name == "pulumi" and "init" not in command


def _environment_named_in(command: list[str], known: list[str]) -> str | None:
    named = re.search(r" (?:-s|--stack)[ =]?(?:\S*/)?([\w-]+)", " ".join(command))
    return named[1] if named and named[1] in known else None
