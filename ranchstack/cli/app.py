import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from ranchstack.program.collector import collect_seldom

from . import backup, deploy, inspect, operate, overview, rotate, sandbox, starter

app = typer.Typer(
    help="Take an environment from nothing to Rancher, its clusters, their backups and Flux.",
    epilog="Exit status: 0 done, 1 failed, 2 refused before any change, 3 waiting for a person or needs attention.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables could show a secret.
    pretty_exceptions_enable=False,
)
for command in (
    starter.demo,
    starter.init,
    starter.schema,
    inspect.check,
    deploy.preview,
    deploy.up,
    deploy.destroy,
    deploy.drift,
    overview.status,
    overview.graph,
    operate.create_stacks,
    operate.promote,
    operate.recover,
    rotate.rotate,
    inspect.output,
    inspect.kubeconfig,
):
    app.command()(command)
app.add_typer(backup.app, name="backup")
app.add_typer(sandbox.app, name="sandbox")


@app.callback()
def _options(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", metavar="DIR", help="The project folder.", exists=True, file_okay=False)
    ] = Path(),
) -> None:
    context.obj = folder.resolve()


def _hang_up(terminals: list[int]) -> None:
    """Take a closed terminal as Ctrl-C too. A write to it would fail, and break off the clean stop."""
    for stream in terminals:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    raise KeyboardInterrupt


def main() -> None:
    collect_seldom()
    # CI cancels a job with SIGTERM. Take it as Ctrl-C, which stops the engine cleanly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as nohup leaves it
        terminals = [stream for stream in (1, 2) if os.isatty(stream)]
        signal.signal(signal.SIGHUP, lambda *_: _hang_up(terminals))
    app(prog_name="ranchstack")
