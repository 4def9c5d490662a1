"""Each entry of the user's cache folder is created once, and used only when it is complete."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs

from ranchstack.sandbox.locking import locked

from .errors import ToolchainError

_COMPLETE = ".complete"


def cache_folder() -> Path:
    """Return the folder for everything that is downloaded or built."""
    return Path(os.environ.get("RANCHSTACK_CACHE_DIR") or platformdirs.user_cache_dir("ranchstack")).resolve()


def entry_name(kind: str, *inputs: str) -> str:
    """Return a name that changes whenever one of the entry's inputs does."""
    digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()
    return f"{kind}-{digest[:12]}"


def create_once(name: str, fill: Callable[[Path], None], report: Callable[[str], None]) -> Path:
    """Return the cache's folder `name`, after calling `fill` on it unless an earlier run completed it."""
    folder = cache_folder() / name
    # A marker, not a rename into place: conda packages record the folder they were installed in.
    marker = folder / _COMPLETE
    if marker.exists():
        return folder
    lock = folder.with_name(f"{folder.name}.lock")
    try:
        with locked(lock, report, "Waiting for another command to install the sandbox."):
            if not marker.exists():
                if folder.exists():
                    shutil.rmtree(folder)
                folder.mkdir()
                fill(folder)
                marker.touch()
    except OSError as error:
        raise ToolchainError(
            f"Could not install into {folder.parent}: {error}. Set RANCHSTACK_CACHE_DIR to use another folder."
        ) from error
    return folder
