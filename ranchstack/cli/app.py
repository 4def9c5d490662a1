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


def main() -> None:
    collect_seldom()
    # CI cancels a job with SIGTERM. Take it as Ctrl-C, which stops the engine cleanly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    app(prog_name="ranchstack")
