"""Progress is shown by layer: as a live table on a terminal, and as plain lines anywhere else."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ranchstack.automation import LayerReport, Observer
from ranchstack.automation.plan_text import printable
from ranchstack.automation.report import BackupTaken
from ranchstack.program.stacks import StackId

from .console import err
from .results import STYLES


class PlainLines(Observer):
    operation = ""

    def planned(self, operation: str, stacks: list[StackId]) -> None:
        self.operation = operation

    def started(self, stack: StackId) -> None:
        self.progressed(stack, f"{self.operation} started")

    def progressed(self, stack: StackId, message: str) -> None:
        err.print(printable(f"[{stack}] {message}"))

    def backed_up(self, backup: BackupTaken) -> None:
        """Print it at once, above the live table, so that it is there even if the run is killed."""
        err.print(printable(f"Backup: {backup}"))

    def finished(self, layer: LayerReport) -> None:
        self.progressed(layer.stack, f"{self.operation} {layer.result} ({layer.summary}, {layer.seconds:.0f} s)")

    def stopping(self) -> None:
        err.print("Stopping. Pulumi is finishing its current operations, so that its state stays consistent.")


class LiveTable(PlainLines):
    def __init__(self) -> None:
        self._rows: dict[StackId, Text] = {}
        self._since: dict[StackId, float] = {}
        self._spinner = Spinner("dots")

    def planned(self, operation: str, stacks: list[StackId]) -> None:
        self.operation = operation
        self._rows |= {stack: Text(f"queued for {operation}", style="dim") for stack in stacks}

    def started(self, stack: StackId) -> None:
        self._since[stack] = time.monotonic()
        self.progressed(stack, f"starting {self.operation}")

    def progressed(self, stack: StackId, message: str) -> None:
        self._rows[stack] = Text(printable(message.partition("\n")[0]))

    def finished(self, layer: LayerReport) -> None:
        self._since.pop(layer.stack, None)
        self._rows[layer.stack] = Text(f"{self.operation} {layer.result}: {layer.summary}", style=STYLES[layer.result])

    def __rich__(self) -> Table:
        table = Table.grid(padding=(0, 2), expand=True)
        for width in (1, None, 5):
            table.add_column(width=width, no_wrap=True)
        table.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        for stack, text in list(self._rows.items()):
            since = self._since.get(stack)
            clock = f"{time.monotonic() - since:.0f} s" if since else ""
            table.add_row(self._spinner if since else "", str(stack), clock, text)
        return table


class Progress:
    def __init__(self) -> None:
        self._table = LiveTable() if err.is_terminal and not os.environ.get("CI") else None
        self.observer = self._table or PlainLines()
        self._live = ExitStack()

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._live:
            self._start()
            yield

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Hide the table for a question in the middle of a run."""
        self._live.close()
        yield
        self._start()

    def _start(self) -> None:
        # Always a new one: a Live that is started again first erases as many lines as it last drew.
        if self._table:
            self._live.enter_context(Live(self._table, console=err, transient=True))
