"""This module decides where text goes, and how an error ends a command."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import typer
from rich.console import Console

# No markup, because messages hold users' text; no wrapping, so that keys and commands can be copied.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

UNEXPECTED = "Unexpected error"
_log = logging.getLogger(__name__)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def append(path: Path | None, text: str) -> None:
    if path:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


def describe_unexpected(error: Exception) -> str:
    """Log the traceback of an error that no code expected, and return one line about it."""
    _log.debug(UNEXPECTED, exc_info=error)
    summary = ": ".join([type(error).__name__, *str(error).splitlines()[:1]])
    if _log.isEnabledFor(logging.DEBUG):
        return f"{UNEXPECTED} ({summary})."
    return f"{UNEXPECTED} ({summary}). For the traceback, use `ranchstack --debug COMMAND` or RANCHSTACK_DEBUG=1."


@contextmanager
def plain_errors(as_json: bool = False, environment: str | None = None, markdown: Path | None = None) -> Iterator[None]:
    """End the command on an error with a message and an exit status. Tracebacks go only to the debug log."""
    from ranchstack.automation import EngineError, Problem, Refused
    from ranchstack.automation.markdown import stopped
    from ranchstack.automation.plan_text import printable
    from ranchstack.automation.pulumi_cli.engine import INTERRUPTED
    from ranchstack.sandbox import SandboxError

    def stop(status: int, text: str, problems: tuple[Problem, ...]) -> NoReturn:
        err.print(printable(text), style="red")
        if as_json:
            listed = [{"setting": problem.setting, "message": problem.message} for problem in problems]
            print_json({"environment": environment, "ok": False, "layers": [], "problems": listed})
        append(markdown, stopped(environment, text))
        raise typer.Exit(status)

    try:
        yield
    except Refused as refusal:
        stop(2, str(refusal), refusal.problems)
    except (EngineError, SandboxError, OSError) as error:
        _log.debug("The command failed", exc_info=error)
        stop(1, str(error), (Problem("", str(error)),))
    except KeyboardInterrupt:
        stop(1, INTERRUPTED, (Problem("", INTERRUPTED),))
    except (typer.Exit, typer.Abort, typer.BadParameter):
        raise
    except Exception as error:
        text = describe_unexpected(error)
        stop(1, text, (Problem("", text),))
