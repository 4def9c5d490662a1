"""One run of `rotate`: what it was asked, and the means that every kind of credential needs."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.project import Project
from ranchstack.program.digests import settings_digest
from ranchstack.program.outputs import DIGESTS
from ranchstack.program.stacks import Part, StackId, stacks_of, upstream_of

from ..options import RunOptions
from ..pulumi_cli.backend import Backend
from ..pulumi_cli.engine import Engine, EngineError
from ..pulumi_cli.state import LeftState, Resource, name_of, outputs_of
from ..report import LayerReport, Observer, Result
from ..runner import Runner
from ..update import declined, require_unlocked

# Sees a line for each thing that would happen, and may decline.
ConfirmRotation = Callable[[list[str]], bool]

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 15


@dataclass
class Run:
    project: Project
    name: str
    backend: Backend
    engine: Engine
    observer: Observer
    options: RunOptions
    clusters: Sequence[str] = ()
    """By default all."""
    wait_seconds: float = 1800
    """How long consumers may take to show that they have the new credential."""
    confirm: ConfirmRotation | None = None
    layers: list[LayerReport] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.environment = self.project.load(self.name)
        self._settings = self.project.settings_file(self.name).read_bytes()
        self._states: dict[StackId, LeftState] = {}

    def stack_of(self, part: Part) -> StackId:
        return next(stack for stack in stacks_of(self.name, self.environment.settings) if stack.holds(part))

    def chosen(self, known: Collection[str]) -> list[str]:
        """Those of the `known` clusters that were asked for."""
        if unknown := [name for name in self.clusters if name not in known]:
            cure = f"Choose from: {', '.join(known)}."
            raise Refused(Problem("--cluster", f"{name} has no such credential. {cure}") for name in unknown)
        return [name for name in known if name in self.clusters or not self.clusters]

    def require_deployed(self, stacks: Iterable[StackId]) -> None:
        if absent := [stack for stack in dict.fromkeys(stacks) if stack not in self._deployed]:
            cure = f"Run `ranchstack up {self.name}` first."
            raise Refused(Problem(str(stack), f"is not deployed. {cure}") for stack in absent)

    def read(self, stacks: Iterable[StackId]) -> None:
        """Side by side, for `outputs` and `resources`, which would read them one by one."""
        unread = [stack for stack in dict.fromkeys(stacks) if stack not in self._states]
        self._states |= {stack: LeftState.of(one) for stack, one in self.backend.deployments(unread).items()}

    def outputs(self, stack: StackId) -> Resource:
        """With their secrets, as the last `up` left them."""
        self.read([stack])
        return outputs_of(self._states[stack].resources)

    def resources(self, stack: StackId) -> dict[str, Resource]:
        """By logical name, with their secrets."""
        self.read([stack])
        return {name_of(one): one for one in self._states[stack].resources if one.get("custom")}

    def provider_inputs(self, stack: StackId, resource: Resource) -> Resource:
        self.read([stack])
        return self._states[stack].provider_inputs(resource)

    def require_nothing_else(self, stacks: Iterable[StackId], unfinished: Collection[str] = ()) -> set[str]:
        """Refuse if an `up` of `stacks` would change anything but the resources that a rotation left `unfinished`.

        Returns the names of those that it would change.
        """
        ordered = self._in_order(stacks)
        self.require_deployed(ordered)
        self.read(ordered)
        if killed := [stack for stack in ordered if self._states[stack].pending]:
            cure = f"Run `ranchstack recover {self.name}` first."
            raise Refused(Problem(str(stack), f"a killed run left it half done. {cure}") for stack in killed)
        require_unlocked(self.backend, ordered)
        previews = self._deploy(ordered, {}, planning=True)
        if broken := [layer for layer in previews if layer.result is Result.FAILED and not layer.refused]:
            raise EngineError("\n".join(f"The preview of {layer.stack} failed: {layer.error}" for layer in broken))
        cure = f"Run `ranchstack up {self.name} --force` first: a rotation changes nothing else."
        problems = []
        for layer in previews:
            # One resource can hold both a key and a setting.
            digest = self.outputs(layer.stack).get(DIGESTS.name, {}).get(str(layer.stack), {}).get("settings")
            ours = unfinished if digest == settings_digest(self.environment, layer.stack) else ()
            if others := [str(step) for step in layer.steps if step.name not in ours]:
                problems.append(Problem(str(layer.stack), f"has changes to come ({'; '.join(others)}). {cure}"))
            elif not layer.done:
                problems.append(Problem(str(layer.stack), str(layer.error)))
        if problems:
            raise Refused(problems)
        return {step.name for layer in previews for step in layer.steps}

    def ask(self, plan: list[str]) -> None:
        if self.confirm and not self.confirm(plan):
            raise declined()

    def up(self, stacks: Iterable[StackId], variables: Mapping[str, str]) -> bool:
        """In dependency order, with `variables` for the program. Returns whether the rotation may go on."""
        ordered = self._in_order(stacks)
        if self.project.settings_file(self.name).read_bytes() == self._settings:
            reports = self._deploy(ordered, variables, planning=False)
        else:
            error = "The settings changed after the preview, so the rotation stopped."
            reports = [LayerReport(stack, Result.WAITING, error=error) for stack in ordered]
        self._states = {stack: state for stack, state in self._states.items() if stack not in ordered}
        self.layers += reports
        return all(report.done for report in reports) and not self.engine.interrupted.is_set()

    def until_none(
        self, objections: Callable[[list[str]], dict[str, str]], stacks: Mapping[str, StackId], seconds: float
    ) -> dict[str, str]:
        """Ask about the names in `stacks` until nothing speaks against any. Returns what still does at the deadline."""
        deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE_SECONDS
        left = dict.fromkeys(stacks, "")
        while left:
            before, left = left, objections(list(left))
            for name, reason in left.items():
                if reason != before[name]:
                    self.observer.progressed(stacks[name], f"{name}: {reason}")
            if not left or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
        return left

    @cached_property
    def _deployed(self) -> list[StackId]:
        return self.backend.deployed()

    def _in_order(self, stacks: Iterable[StackId]) -> list[StackId]:
        wanted = set(stacks)
        return [stack for stack in stacks_of(self.name, self.environment.settings) if stack in wanted]

    def _deploy(self, stacks: list[StackId], variables: Mapping[str, str], *, planning: bool) -> list[LayerReport]:
        def hold(stack: StackId, earlier: list[LayerReport]) -> LayerReport | None:
            paused = ", ".join(str(report.stack) for report in earlier if not report.done)
            return LayerReport(stack, Result.WAITING, error=f"It needs {paused} to finish first.") if paused else None

        settings = self.environment.settings
        runner = Runner(self.backend, self.engine, self.observer, self.options, variables)
        before = {stack: upstream_of(stack, settings) for stack in stacks}
        return runner.deploy(before, hold, settings, planning=planning)
