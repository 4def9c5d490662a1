"""Finds a Go compiler, and runs it with progress reports."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from .cache import cache_folder, create_once, entry_name
from .errors import ToolchainError
from .progress import INTERVAL_SECONDS, Progress
from .watchdog import watched_group

OLDEST_GO = (1, 26)
_PINS = {"go-nocgo": "1.26"}
_ERROR_LINES = 15


def find_go(report: Callable[[str], None], cache: Path | None = None) -> Path:
    """Return the machine's own Go if it is new enough, or else install one in `cache` (default: `go_cache()`)."""
    cache = cache or go_cache()
    own = shutil.which("go")
    if own and _version(own) >= OLDEST_GO:
        return Path(own).absolute()

    def fill(prefix: Path) -> None:
        from .conda import install_packages  # rattler is slow to import

        report("Downloading Go, which builds the provider plugin.")
        install_packages(prefix, _PINS, (), Progress(report))

    return create_once(f"{cache.name}/{entry_name('compiler', repr(_PINS))}", fill, report) / "bin" / "go"


def run_go(
    go: Path, arguments: Sequence[str], folder: Path, on_tick: Callable[[list[str]], None], cache: Path | None = None
) -> list[str]:
    """Run go in `folder` and return the lines it printed. `on_tick` periodically receives the lines so far."""
    cache = cache or go_cache()
    scratch = folder / "_scratch"
    folders = {"GOMODCACHE": str(cache / "modules"), "GOCACHE": str(cache / "objects"), "GOTMPDIR": str(scratch)}
    scratch.mkdir(exist_ok=True)
    log = scratch / "log"
    with log.open("wb") as output, watched_group() as group:
        process = subprocess.Popen(
            [go, *arguments],
            cwd=folder,
            env=_environment() | folders,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=group,
        )
        while process.returncode is None:
            try:
                process.wait(INTERVAL_SECONDS)
            except subprocess.TimeoutExpired:
                on_tick(log.read_text(errors="replace").splitlines())
    lines = log.read_text(errors="replace").splitlines()
    if process.returncode:
        raise ToolchainError(
            f"Could not build the provider plugin: `go {arguments[0]}` exited with status {process.returncode}.\n"
            + "".join(f"  {line}\n" for line in lines[-_ERROR_LINES:])
            + "It needs the Go module proxy, 4 GB of memory and 5 GB of disk. "
            "Run the command again to continue from where it stopped."
        )
    return lines


def go_cache() -> Path:
    """Return the folder in which developers keep Go's modules and compiled packages, for `go vet` and rebuilds."""
    return cache_folder() / "go"


def _version(go: str) -> tuple[int, ...]:
    try:
        answer = subprocess.run([go, "version"], env=_environment(), capture_output=True, text=True).stdout
    except OSError:
        return ()
    found = re.search(r"go(\d+)\.(\d+)", answer)
    return tuple(map(int, found.groups())) if found else ()


def _environment() -> dict[str, str]:
    # Keep the user's proxy settings, and drop what would change the binary.
    kept = {name: value for name, value in os.environ.items() if name not in ("GOROOT", "GOOS", "GOARCH")}
    return kept | {
        "GOFLAGS": "-modcacherw -buildvcs=false",  # a read-only cache would defeat `rm -r`
        "GOTOOLCHAIN": "local",
        "GOWORK": "off",
        "CGO_ENABLED": "0",
        "GOGC": "800",
    }
