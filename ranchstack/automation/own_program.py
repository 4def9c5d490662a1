"""Runs a project's own `__main__.py` under mocks.

It runs in another process, so that its imports, output and exits leave the caller as it was.
"""

import os
import pickle
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from ranchstack.program import OFFLINE_RUN
from ranchstack.program.collector import collect_seldom
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.inputs import UNDECRYPTED
from ranchstack.program.config.own_code import is_own_file, modules_in
from ranchstack.program.config.project import Project
from ranchstack.program.config.written import engine_text, is_secure, secret_paths
from ranchstack.program.extensions.extension import Extend
from ranchstack.program.stacks import StackId

from .pulumi_cli.mocks import Config, Recorder, record

T = TypeVar("T")

TIMEOUT_SECONDS = 300


class ProgramDied(Exception):
    """The process gave no answer. The message is meant for the user."""


class OwnProgram:
    def __init__(self, environment: Environment, decrypted: Mapping[str, str] | None = None) -> None:
        """`decrypted` has the config's secrets by key. The program gets a placeholder for any other secret."""
        self.project = Project(Project.around(environment.folder).folder.absolute())
        self.environment, self.written = environment, self.project.written(environment.name)
        self._decrypted = decrypted or {}
        self.has_read_secret = False

    @property
    def has_other_packages(self) -> bool:
        """Whether the engine runs it in another Python environment than ours."""
        runtime = self.project.manifest().get("runtime")
        options = (runtime.get("options") or {}) if isinstance(runtime, dict) else {}
        return "virtualenv" in options or options.get("toolchain", "pip") != "pip"

    def mentions(self, pattern: str) -> bool:
        """Return whether any of the project's Python files matches a regular expression."""
        sources = (path.read_bytes() for path in modules_in(self.project.folder) if path.is_file())
        return any(re.search(pattern.encode(), source) for source in sources)

    def in_another_process(self, task: Callable[["OwnProgram"], T], environ: Mapping[str, str] | None) -> T:
        """Return what `task` returns in a process with `environ`. Only such a task may call `run`."""
        with tempfile.TemporaryDirectory(prefix="ranchstack-") as folder:
            answer = Path(folder, "answer")
            try:
                done = subprocess.run(
                    [sys.executable, "-P", "-m", __name__, str(answer)],
                    input=pickle.dumps((task, self)),  # through a pipe, because it can hold secrets
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd=self.project.program.parent,
                    env=environ,
                    timeout=TIMEOUT_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise ProgramDied(
                    f"it did not finish within {TIMEOUT_SECONDS} s under mocks. It must not wait in a preview."
                ) from None
            if not answer.exists():
                raise ProgramDied(f"it ended Python with status {done.returncode}. Let it run to its last line.")
            result: T = pickle.loads(answer.read_bytes())
            return result

    def run(self, stack: StackId, recorder: Recorder, in_place_of_run: Callable[[Extend | None], None]) -> None:
        """Run `__main__.py` as the engine would for a preview of `stack`, and raise what it raises."""
        written = self.written.config
        texts = {key: self._decrypted.get(key, engine_text(_with_placeholders(one))) for key, one in written.items()}
        config = Config(texts, [key for key, value in written.items() if list(secret_paths(value))])

        def program() -> None:
            config.install()
            OFFLINE_RUN.set(in_place_of_run)
            runpy.run_path(str(self.project.program), run_name="__main__")

        try:
            record(self.environment, stack, recorder, program)
        finally:
            self.has_read_secret |= config.has_given_secret
            # Its modules may create resources as they are imported, so the next stack must import them again.
            for name in sys.modules.keys() - _not_own:
                if is_own_file(getattr(sys.modules[name], "__dict__", {}).get("__file__"), self.project.folder):
                    del sys.modules[name]
                else:
                    _not_own.add(name)


# The names of the modules that need no second look. The SDKs have thousands, and there may be a hundred stacks.
_not_own: set[str] = set()


def _with_placeholders(value: Any) -> Any:
    if isinstance(value, dict):
        return UNDECRYPTED if is_secure(value) else {key: _with_placeholders(inner) for key, inner in value.items()}
    return list(map(_with_placeholders, value)) if isinstance(value, list) else value


if __name__ == "__main__":
    collect_seldom()
    requested, own = pickle.load(sys.stdin.buffer)
    sys.path.insert(0, str(own.project.program.parent))
    Path(sys.argv[1]).write_bytes(pickle.dumps(requested(own)))
    os._exit(0)  # its code may have left threads running
