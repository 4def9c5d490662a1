"""This module defines the commands check, output and kubeconfig."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from .console import err, out, plain_errors, print_json
from .options import Environment, InSandbox, Json, Layers, ShowSecrets
from .target import open_deployment


def check(
    context: typer.Context, environment: Environment, as_json: Json = False, show_secrets: ShowSecrets = False
) -> None:
    """Check the settings, build the resource graph and run the policies. Needs no engine, network or credentials."""
    from ranchstack import automation

    with plain_errors(as_json, environment):
        report = automation.check(automation.Project(context.obj), environment)
    if as_json:
        print_json(report.to_json(show_secrets=show_secrets))
    else:
        for warning in report.warnings:
            err.print(f"Warning: {warning}", style="yellow")
        if report.ok:
            counts = Counter(resource.layer for resource in report.resources)
            by_layer = ", ".join(f"{layer} {count}" for layer, count in counts.items())
            out.print(f"{environment} is valid: {counts.total()} resources ({by_layer}).")
        else:
            err.print(str(automation.Refused(report.problems)), style="red")
    raise typer.Exit(0 if report.ok else 2)


def output(
    context: typer.Context,
    environment: Environment,
    key: Annotated[
        str | None, typer.Argument(metavar="[KEY]", help="One output, such as rancherUrl or joinCommands.apps.")
    ] = None,
    layer: Layers = None,
    show_secrets: ShowSecrets = False,
    sandbox: InSandbox = False,
    as_json: Json = False,
) -> None:
    """Print the environment's stack outputs. Internal ones are printed only by KEY or with --json."""
    with plain_errors(as_json, environment):
        deployment = open_deployment(context.obj, environment, in_sandbox=sandbox)
        outputs = deployment.outputs(layer or (), show_secrets=show_secrets)
        value: Any = _at(outputs, key) if key else outputs
    if as_json or (key and not isinstance(value, str)):
        print_json(value)
    elif key:
        print(value.rstrip("\n"))
    else:
        _print_list(outputs)


def _print_list(outputs: Mapping[str, Any]) -> None:
    from ranchstack.program.outputs import declared_outputs

    internal = {name for name, key in declared_outputs().items() if key.internal}
    for name, value in sorted(outputs.items()):
        if name not in internal:
            out.print(f"{name}: {value if isinstance(value, str) and value.isprintable() else json.dumps(value)}")


def _at(value: Any, path: str) -> Any:
    from ranchstack.automation import Refused

    for key in path.split("."):
        if value == "[secret]":
            break
        if not isinstance(value, dict) or key not in value:
            known = ", ".join(sorted(value)) if isinstance(value, dict) and value else "none"
            raise Refused.because(path, f"there is no output {key} here. There are: {known}.")
        value = value[key]
    return value


def kubeconfig(
    context: typer.Context,
    environment: Environment,
    cluster: Annotated[
        str, typer.Argument(metavar="CLUSTER", help="A downstream cluster, or local for the management cluster.")
    ],
    file: Annotated[
        Path | None,
        typer.Option("--file", "-o", metavar="PATH", help="By default ENV-CLUSTER.kubeconfig, or .sandbox.kubeconfig."),
    ] = None,
    sandbox: InSandbox = False,
    as_json: Json = False,
) -> None:
    """Write a cluster's kubeconfig to a file that only you can read, and print its path."""
    suffix = ".sandbox.kubeconfig" if sandbox else ".kubeconfig"
    path = (file or Path(f"{environment}-{cluster}{suffix}")).absolute()
    with plain_errors(as_json, environment):
        text = open_deployment(context.obj, environment, in_sandbox=sandbox).kubeconfig(cluster)
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as written:
            if path.is_file():  # opening an existing file does not change its mode
                os.fchmod(written.fileno(), 0o600)
            written.write(text)
    if as_json:
        print_json({"environment": environment, "cluster": cluster, "path": str(path)})
    else:
        print(path)
