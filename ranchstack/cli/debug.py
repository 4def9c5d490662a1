"""The debug switch prints ranchstack's own log. The SDKs' logs stay off, because they contain credentials."""

import logging

from .console import err

PREFIX = "debug: "


class _ToStandardError(logging.Handler):
    """Prints through the console, which keeps the lines above a live progress table."""

    def emit(self, record: logging.LogRecord) -> None:
        from ranchstack.automation.plan_text import printable

        err.print("\n".join(PREFIX + line for line in printable(self.format(record)).splitlines()), style="dim")


_HANDLER = _ToStandardError()


def enable() -> None:
    logger = logging.getLogger("ranchstack")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(_HANDLER)
    logger.propagate = False
