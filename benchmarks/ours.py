"""Our commands run on the sample staging environment, in a sandbox of its own."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import ranchstack
from ranchstack.program.config.project import Project
from ranchstack.sandbox import Sandbox

from .measure import Measure, measure
from .rows import say, shown

ENVIRONMENT = "staging"
SAMPLE_CLUSTER = "apps"
EVERY_LAYER = {"backups", "cluster", "rancher", "downstream", "gitops"}
_ROOT = Path(ranchstack.__file__).parents[1]
_FILE = f"Pulumi.{ENVIRONMENT}.yaml"
_SHORT_RUNS = 3


def cluster_names(count: int) -> list[str]:
    return [SAMPLE_CLUSTER, *(f"c{number}" for number in range(1, count))][:count]


class Ours:
    def __init__(self, project: Path) -> None:
        self.project, self.sandbox = project, Sandbox(project)
        self._sample = (
            Project(_ROOT).load(ENVIRONMENT).settings.model_dump(mode="json", by_alias=True, exclude_unset=True)
        )
        self.settings: dict[str, Any] = deepcopy(self._sample)
        self.timings: list[Measure] = []
        for name in ("Pulumi.yaml", "__main__.py"):
            shutil.copy(_ROOT / name, project)
        self._write()

    def set_clusters(self, count: int, *, flux: bool) -> None:
        """Give the settings that many copies of the sample's cluster. Those that they have keep their edits."""
        for layer, wanted in (("downstream", count), ("gitops", count if flux else 0)):
            had, sample = self.settings[layer], self._sample[layer][SAMPLE_CLUSTER]
            self.settings[layer] = {name: had.get(name, deepcopy(sample)) for name in cluster_names(wanted)}

    def environ(self) -> dict[str, str]:
        return self.sandbox.rehearsal(ENVIRONMENT).environ

    def run(self, work: str, command: str) -> Measure:
        return self._shown(work, self._measure(command))

    def up(self, work: str, changing: set[str]) -> Measure:
        """Time `up` without --yes, so that it previews first. `changing` are the layers that must have work to do."""
        return self._shown(work, self._up(changing))

    def up_unchanged(self, work: str) -> Measure:
        """Return the median of a few runs, because each is short."""
        timings = sorted((self._up(set()) for _ in range(_SHORT_RUNS)), key=lambda timing: timing.seconds)
        return self._shown(work, timings[_SHORT_RUNS // 2])

    def set_up(self, work: str) -> None:
        self._shown(f"Set-up: {work}", self._measure("up", "--yes"))

    def _up(self, changing: set[str]) -> Measure:
        done = self._measure("up")
        layers = json.loads(done.output[done.output.index("{") :])["layers"]
        if (changed := {layer["layer"] for layer in layers if layer["changes"]}) != changing:
            raise SystemExit(f"`up` changed {sorted(changed)}, and not {sorted(changing)}.")
        if not changing and (ran := [layer["stack"] for layer in layers if layer["attempts"]]):
            raise SystemExit(f"`up` ran {ran}, though nothing had changed.")
        return done

    def _measure(self, command: str, *options: str) -> Measure:
        """Time a command. The sandbox is prepared first, so that the time is that of a run without --sandbox."""
        self._write()
        rehearsal = self.sandbox.rehearsal(ENVIRONMENT)
        words = [sys.executable, "-m", "ranchstack", command, ENVIRONMENT, "--json", *options]
        self.timings.append(measure(words, rehearsal.folder, rehearsal.environ))
        return self.timings[-1]

    def _write(self) -> None:
        config = {f"ranchstack:{key}": value for key, value in self.settings.items() if value != {}}
        YAML().dump({"config": config}, self.project / _FILE)

    def _shown(self, work: str, timing: Measure) -> Measure:
        states = (self.sandbox.folder / "backend").glob(".pulumi/stacks/*/*.json")
        largest = max((path.stat().st_size for path in states), default=0)
        return shown(work, timing, f"the largest state has {largest / 2**20:.1f} MiB")


@contextmanager
def in_a_sandbox() -> Iterator[Ours]:
    with tempfile.TemporaryDirectory(prefix="ranchstack-bench-") as folder:
        ours = Ours(Path(folder))
        try:
            ours.sandbox.up(say)
            yield ours
        finally:
            ours.sandbox.down()
