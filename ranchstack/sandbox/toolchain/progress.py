"""Reports progress during long steps."""

import time
from collections.abc import Callable

INTERVAL_SECONDS = 20.0


class Progress:
    """Reports on a long step with the time it has taken so far."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._started = time.monotonic()

    def __call__(self, message: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
        self._report(f"{message} ({minutes} min {seconds} s)." if minutes else f"{message} ({seconds} s).")
