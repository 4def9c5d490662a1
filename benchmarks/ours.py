"""Our commands run on the sample staging environment, in a sandbox of its own."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import ranchstack
from ranchstack.sandbox import Sandbox

from .measure import Measure, measure

ENVIRONMENT = "staging"
_ROOT = Path(ranchstack.__file__).parents[1]
_FILE = f"Pulumi.{ENVIRONMENT}.yaml"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Ours:
    def __init__(self, project: Path) -> None:
        self.project, self.sandbox = project, Sandbox(project)
        self.config: dict[str, Any] = YAML(typ="safe").load(_ROOT / _FILE)["config"]
        for name in ("Pulumi.yaml", "__main__.py", _FILE):
            shutil.copy(_ROOT / name, project)

    def environ(self) -> dict[str, str]:
        return self.sandbox.rehearsal(ENVIRONMENT).environ

    def run(self, *args: str) -> Measure:
        """Time a command. The sandbox is prepared first, so that the time is that of a run without --sandbox."""
        YAML().dump({"config": json.loads(json.dumps(self.config))}, self.project / _FILE)  # with no aliases
        rehearsal = self.sandbox.rehearsal(ENVIRONMENT)
        command = [sys.executable, "-m", "ranchstack", args[0], ENVIRONMENT, "--json", *args[1:]]
        return measure(command, rehearsal.folder, rehearsal.environ)

    def up(self, *args: str, changing: set[str]) -> Measure:
        """Time `up` without --yes, so that it previews first. `changing` are the layers that must have work to do."""
        done = self.run("up", *args)
        layers = json.loads(done.output[done.output.index("{") :])["layers"]
        if (changed := {layer["layer"] for layer in layers if layer["changes"]}) != changing:
            raise SystemExit(f"`up` changed {sorted(changed)}, and not {sorted(changing)}.")
        if not changing and (ran := [layer["stack"] for layer in layers if layer["attempts"]]):
            raise SystemExit(f"`up` ran {ran}, though nothing had changed.")
        return done


@contextmanager
def in_a_sandbox() -> Iterator[Ours]:
    with tempfile.TemporaryDirectory(prefix="ranchstack-bench-") as folder:
        ours = Ours(Path(folder))
        try:
            ours.sandbox.up(say)
            yield ours
        finally:
            ours.sandbox.down()
