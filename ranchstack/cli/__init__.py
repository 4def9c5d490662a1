"""The `ranchstack` command: arguments and display only. Commands import Pulumi when they run, so `--help` is quick."""

from ranchstack.program import system


def main() -> None:
    system.exit_if_unsupported()
    from . import app

    app.main()
