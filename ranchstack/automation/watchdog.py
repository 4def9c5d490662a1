"""The process that restores protection when the run that lifted it has died. `lifting` starts it."""

import json
import os
import sys
import time
from pathlib import Path

import psutil

from ranchstack.program.config.project import Project
from ranchstack.program.stacks import StackId

from .lifting import restore
from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import Engine

_POLL_SECONDS = 0.5


def main() -> None:
    job = json.load(sys.stdin)  # which reads until the run has closed it, or has died
    folder, engine = Path(job["folder"]), Engine(os.environ)
    notes = {StackId.parse(stack): note for stack, note in job["notes"].items()}
    backend = Backend(Project(folder), next(iter(notes)).environment, engine, copies=Path(job["copies"]))
    # The run's engines outlive it, and would write over our edit. One that has just started holds no lock yet.
    while _has_running_engine(folder, job["notes"]) or any(lock.alive for lock in backend.locks(list(notes))):
        time.sleep(_POLL_SECONDS)
    restore(backend, notes)


def _has_running_engine(folder: Path, stacks: list[str]) -> bool:
    for process in psutil.process_iter(["cmdline", "cwd"]):
        words = process.info["cmdline"] or []
        ours = "--non-interactive" in words and process.info["cwd"] == str(folder.resolve())
        if ours and any(word.rpartition("/")[2] in stacks for word in words):
            return True
    return False


if __name__ == "__main__":
    main()
