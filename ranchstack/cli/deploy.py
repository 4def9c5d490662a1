"""This module defines the commands preview, up, destroy and drift."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Force, Refresh, Yes
from .run_command import Run, run_command


@run_command
def preview(
    run: Run,
    save_plan: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Save what it shows, for `up --plan`.")
    ] = None,
    refresh: Refresh = False,
    force: Force = False,
) -> None:
    """Show what `up` would change, and run the policies. Layers whose inputs have not changed are skipped."""
    run.perform(
        lambda deployment, options, _: deployment.preview(options, save_plan=save_plan, refresh=refresh), force=force
    )


@run_command
def up(
    run: Run,
    yes: Yes = False,
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Apply only what this saved preview showed.")
    ] = None,
    refresh: Refresh = False,
    force: Force = False,
    wave: Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop a rollout after this wave.")] = None,
) -> None:
    """Preview, then deploy in dependency order. If a person must act it says how, and the next `up` continues.

    Layers whose inputs have not changed are skipped.
    """
    run.perform(
        lambda deployment, options, confirm: deployment.up(options, plan=plan, refresh=refresh, confirm=confirm),
        ask=not yes,
        force=force,
        wave=wave,
    )


@run_command
def destroy(run: Run, yes: Yes = False) -> None:
    """Remove what was deployed, in reverse order. A protected environment's backups are kept."""
    run.perform(
        lambda deployment, options, confirm: deployment.destroy(options, confirm=confirm), ask=not yes, deploying=False
    )


@run_command
def drift(run: Run) -> None:
    """Find changes made outside Pulumi, read-only. Exits with 3 if there are any; `up --refresh` repairs them."""
    run.perform(lambda deployment, options, _: deployment.drift(options), deploying=False)
