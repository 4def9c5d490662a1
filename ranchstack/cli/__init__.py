"""The `ranchstack` command parses arguments and displays results. Pulumi is imported late, so `--help` is quick."""

from ranchstack.program import system


def main() -> None:
    system.exit_if_unsupported()
    from . import app

    app.main()
