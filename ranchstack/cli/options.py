"""These arguments are shared by several commands."""

from pathlib import Path
from typing import Annotated

import typer

Environment = Annotated[str, typer.Argument(metavar="ENV", help="The environment, as in Pulumi.ENV.yaml.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON. Progress goes to standard error.")]
InSandbox = Annotated[bool, typer.Option("--sandbox", help="Work in the local sandbox, and touch nothing real.")]
Layers = Annotated[
    list[str] | None,
    typer.Option("--layer", metavar="NAME", help="Only this layer, such as rancher or downstream.east. Repeatable."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Harmful changes still need --allow.")]
ShowSecrets = Annotated[bool, typer.Option("--show-secrets", help="Print secrets instead of hiding them.")]
Allow = Annotated[
    list[str] | None,
    typer.Option("--allow", metavar="NAME", help="Consent to one harmful change, as a refusal names it. Repeatable."),
]
WithUpstream = Annotated[bool, typer.Option("--with-upstream", help="With --layer: also the layers that it needs.")]
WithConsumers = Annotated[bool, typer.Option("--with-consumers", help="With --layer: also the layers that need it.")]
Timeout = Annotated[
    int, typer.Option(metavar="SECONDS", min=1, help="Timeout for each layer or turn of a rollout, including retries.")
]
Attempts = Annotated[int, typer.Option(metavar="N", min=1, help="Maximum attempts for a layer after transient errors.")]
RetryOn = Annotated[list[str] | None, typer.Option(metavar="REGEX", help="Also retry errors that match. Repeatable.")]
Parallel = Annotated[int, typer.Option(metavar="N", min=1, help="Maximum number of stacks to run at once.")]
Markdown = Annotated[
    Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Append the report to this file, as Markdown.")
]
Force = Annotated[bool, typer.Option("--force", help="Also run the layers whose inputs have not changed.")]
Refresh = Annotated[bool, typer.Option("--refresh", help="Read the servers first, to include drift. Runs every layer.")]


def names(given: list[str] | None) -> list[str]:
    """Split the values of --allow, each of which may list several names."""
    return " ".join(given or ()).replace(",", " ").split()
