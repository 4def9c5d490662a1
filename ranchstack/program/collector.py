"""Python's garbage collector, set for a short process that loads large SDKs."""

import atexit
import gc


def collect_seldom() -> None:
    """The SDKs' thousands of classes live to the end. Going over them again and again took half of `check`."""
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)  # or it goes over them all once more on the way out
