"""This module defines the commands demo, init and schema."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from .console import err, out, plain_errors, print_json
from .options import Json
from .target import open_deployment, sandbox_of

_DEMO = "staging"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Created if it is missing.")],
    ci: Annotated[
        Literal["github"] | None, typer.Option(help="Also write workflows. In a project that exists, only those.")
    ] = None,
) -> None:
    """Write a small project with dev, staging and prod environments."""
    from .scaffold import write_project, write_workflows

    with plain_errors():
        project, kept = ([], []) if ci and (folder / "Pulumi.yaml").exists() else write_project(folder)
        workflows, warnings = write_workflows(folder) if ci else ([], [])
    for warning in warnings:
        err.print(f"Warning: {warning}", style="yellow")
    out.print(f"Wrote {', '.join([*project, *workflows])} in {folder}.")
    if kept:
        out.print(f"Kept your own {' and '.join(kept)}.")
    if project:
        out.print("Edit Pulumi.dev.yaml and shared/company.yaml, then:")
        for command in ("check dev", "up dev --sandbox"):
            out.print(f"  {_command_in(folder)} {command}")


def schema() -> None:
    """Print a JSON Schema of the settings files, for editors. `init` writes it as ranchstack.schema.json."""
    from ranchstack.program.config.schema import file_schema

    print_json(file_schema())


def demo(as_json: Json = False) -> None:
    """Deploy a sample split environment in the sandbox. Needs no project and no cloud account."""
    # Before the imports, which are slow the first time: Python has yet to compile them.
    err.print("Preparing the demo.")
    import platformdirs

    from .progress import Progress
    from .results import print_report
    from .scaffold import project_files

    folder = platformdirs.user_data_path("ranchstack") / "demo"
    unfinished, progress = folder / ".unfinished", Progress()
    with plain_errors(as_json, _DEMO):
        if unfinished.exists():
            err.print("The last demo did not finish, so this one starts clean.")
            sandbox_of(folder).down()
        for name, text in project_files("demo").items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        deployment = open_deployment(folder, _DEMO, in_sandbox=True, deploying=True, observer=progress.observer)
        unfinished.touch()
        with progress.shown():
            report = deployment.up()
        print_report(report, err if as_json else out)
        if report.ok:
            unfinished.unlink()
        if as_json:
            print_json({**report.to_json(), "folder": str(folder)})
        elif report.ok:
            _print_tour(deployment.outputs(), folder)
    raise typer.Exit(report.status)


def _print_tour(outputs: dict[str, Any], folder: Path) -> None:
    out.print("\nThis now exists in the sandbox, on this machine only:", style="bold")
    out.print(f"  S3 bucket   {outputs['backupBucket']}, with a user for {', '.join(outputs['backupFolders'])}")
    out.print(f"  AKS cluster {outputs['clusterName']}, with Traefik at {outputs['ingressAddress']}")
    out.print(f"  Rancher     {outputs['rancherVersion']} at {outputs['rancherUrl']}")
    for name, version in outputs["downstreamVersions"].items():
        out.print(f"  Cluster     {name}, RKE2 {version}, with Flux chart {outputs['fluxVersions'][name]}")
    out.print(f"\nIts settings are in {folder / f'Pulumi.{_DEMO}.yaml'}. Try next:", style="bold")
    for command in (
        f"output {_DEMO} --sandbox",
        f"preview {_DEMO} --sandbox",
        f"sandbox run -- kubectl --context {outputs['clusterName']} get pods --all-namespaces",
        f"destroy {_DEMO} --sandbox",
        "sandbox down",
    ):
        out.print(f"  {_command_in(folder)} {command}")


def _command_in(folder: Path) -> str:
    """Return the command as the user can type it. `make demo` runs from a virtual environment that is not on PATH."""
    beside_python = Path(sys.executable).with_name("ranchstack")
    program = "ranchstack" if shutil.which("ranchstack") or not beside_python.exists() else str(beside_python)
    return shlex.join([program, "-C", str(folder)])
