"""The manual agrees with the code on messages, outputs, commands and options."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from ranchstack.cli.app import app
from ranchstack.program.outputs import MapKey, declared_outputs
from tests.support.settings import ROOT

DOCS = ROOT / "docs"


def strings_in(path: Path) -> str:
    """Return a module's string literals, one a line, without its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return "\n".join(value for value in constants if isinstance(value, str))


def column(text: str, heading: str) -> list[str]:
    """Return the cells of every table column in `text` whose heading starts with `heading`."""
    cells = []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = (line.split("|") for line in table.splitlines())
        cells += [row[index] for index, name in enumerate(header) if name.strip().startswith(heading) for row in rows]
    return cells


def commands(command: Any) -> Iterator[Any]:
    yield command
    for subcommand in getattr(command, "commands", {}).values():
        yield from commands(subcommand)


def test_every_message_that_troubleshooting_quotes_is_in_the_source() -> None:
    quoted = re.findall(r"`(.+?)`", "".join(column((DOCS / "troubleshooting.md").read_text(), "Message")))
    modules = [strings_in(path) for folder in ("ranchstack", "components") for path in (ROOT / folder).rglob("*.py")]

    def occurs(message: str) -> bool:
        return any(all(part.strip() in strings for part in message.split("…")) for strings in modules)

    assert quoted
    assert [message for message in quoted if not occurs(message)] == []


def test_every_output_is_listed_as_it_is_declared() -> None:
    sections = (DOCS / "outputs.md").read_text().split("## Internal outputs")
    listed = {
        (name, bool(bold), bool(braces), internal)
        for internal, text in zip((False, True), sections, strict=True)
        for bold, name, braces in re.findall(r"(\*\*)?`(\w+)(\{\})?`", "".join(column(text, "Outputs")))
    }

    assert listed == {
        (name, key.secret, isinstance(key, MapKey), key.internal) for name, key in declared_outputs().items()
    }


def test_every_command_and_option_is_in_the_manual() -> None:
    code = " ".join(re.findall(r"`(.+?)`", (DOCS / "commands.md").read_text()))
    root, *subcommands = commands(typer.main.get_command(app))
    options = {
        name for command in [root, *subcommands] for one in command.params for name in one.opts if name[0] == "-"
    }

    assert (options | {command.name for command in subcommands}) - set(re.findall(r"[\w-]+", code)) == set()
