"""The commands preview, up, destroy and drift share their options and the printing of their report."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any

import typer

from . import options
from .console import append, err, out, plain_errors, print_json
from .target import open_deployment

if TYPE_CHECKING:
    from ranchstack.automation import Confirm, Deployment, Report, RunOptions


@dataclass(frozen=True)
class Run:
    """Each field is an argument of every such command."""

    context: typer.Context
    environment: options.Environment
    layer: options.Layers = None
    with_upstream: options.WithUpstream = False
    with_consumers: options.WithConsumers = False
    allow: options.Allow = None
    sandbox: options.InSandbox = False
    as_json: options.Json = False
    markdown: options.Markdown = None
    timeout: options.Timeout = 3600
    attempts: options.Attempts = 3
    retry_on: options.RetryOn = None
    parallel: options.Parallel = 4

    def perform(
        self,
        action: Callable[["Deployment", "RunOptions", "Confirm | None"], "Report"],
        *,
        ask: bool = False,
        deploying: bool = True,
        force: bool = False,
        wave: int | None = None,
    ) -> None:
        from ranchstack.automation import Refused, to_markdown

        from .progress import Progress
        from .results import print_report

        progress = Progress()

        def confirm(plan: "Report") -> bool:
            with progress.hidden():
                print_report(plan, err)
                return typer.confirm(f"Go ahead with {self.environment}?", err=True)

        with plain_errors(self.as_json, self.environment, self.markdown):
            deployment = open_deployment(
                self.context.obj,
                self.environment,
                in_sandbox=self.sandbox,
                deploying=deploying,
                observer=progress.observer,
            )
            if ask and not sys.stdin.isatty():
                raise Refused.because("--yes", "there is no terminal to ask on. Add --yes to go ahead without asking.")
            with progress.shown():
                report = action(deployment, self._options(force, wave), confirm if ask else None)
        print_report(report, err if self.as_json else out)
        if self.as_json:
            print_json(report.to_json())
        with plain_errors():
            append(self.markdown, to_markdown(report))
        raise typer.Exit(report.status)

    def _options(self, force: bool, wave: int | None) -> "RunOptions":
        from ranchstack.automation import RunOptions

        return RunOptions(
            layers=self.layer or (),
            with_upstream=self.with_upstream,
            with_consumers=self.with_consumers,
            allow=options.names(self.allow),
            timeout_seconds=self.timeout,
            attempts=self.attempts,
            retry_on=self.retry_on or (),
            parallel=self.parallel,
            force=force,
            wave=wave,
        )


def run_command(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads a function's signature. This gives it the fields of `Run` in place of the first parameter."""
    shared, own = signature(Run).parameters, list(signature(command).parameters.values())[1:]

    @wraps(command)
    def with_run(**given: Any) -> None:
        command(Run(**{name: given.pop(name) for name in shared}), **given)

    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in [*own, *shared.values()]]
    with_run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    with_run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_run
