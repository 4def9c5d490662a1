"""One layer's rollout in an `up`: what lets each turn start, and where the rollout stands."""

import threading
import time
from collections.abc import Callable, Collection, Sequence

from ranchstack.components.errors import Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.health.symptoms import Verdict
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.rollout import Turn
from ranchstack.program.stacks import Part, StackId, stacks_of

from .health import Health, check_health
from .pulumi_cli.engine import EngineError
from .report import LayerReport, Result, TurnReport
from .runner import Runner

_UNHEALTHY = (Verdict.DRIFTED, Verdict.FAILING, Verdict.INCOMPLETE, Verdict.UNCHECKED)
_DONE = {Result.SUCCEEDED, Result.UNCHANGED}
_POLL_SECONDS = 10


class Rollout:
    """The stacks of one turn may ask it from several threads."""

    def __init__(
        self,
        runner: Runner,
        environment: Environment,
        turns: Sequence[Turn],
        back_up: Callable[[Collection[Part]], None],
        earlier: Callable[[], Sequence["Rollout"]],
    ) -> None:
        """`back_up` takes the snapshots that some parts need before their change, or raises `Refused`.

        `earlier` returns the rollouts of the layers that this one reads.
        """
        self._earlier = earlier
        self._runner, self._environment, self.turns, self._back_up = runner, environment, list(turns), back_up
        self._results: dict[Part, Result] = {}
        self._started: set[Turn] = set()
        self._stop: LayerReport | None = None
        self._lock = threading.Lock()

    @property
    def parts(self) -> set[Part]:
        return {part for turn in self.turns for part in turn.parts}

    @property
    def remaining(self) -> list[Part]:
        """The parts that have not finished their turn."""
        return [part for turn in self.turns for part in turn.parts if self._results.get(part) not in _DONE]

    @property
    def is_postponed(self) -> bool:
        return bool(self._stop and self._stop.postponed)

    def start(self, turn: Turn, stack: StackId) -> LayerReport | None:
        """Check the clusters before `turn`, and take its snapshots. Return the report of `stack` if it must not run."""
        with self._lock:
            if turn not in self._started and not self._stop:
                self._stop = self._reason_to_stop(turn, stack)
                if self._stop:
                    return self._stop
                self._started.add(turn)
            if turn in self._started:
                return None
            assert self._stop
            if self.is_postponed:
                return LayerReport(stack, Result.WAITING, error=self._stop.error, postponed=True)
            return LayerReport(stack, Result.WAITING, error=f"The rollout stopped before its turn. {self._resume()}")

    def note(self, part: Part, result: Result) -> None:
        self._results[part] = result

    def reports(self) -> list[TurnReport]:
        def result(turn: Turn) -> str:
            results = {self._results.get(part, Result.WAITING) for part in turn.parts}
            if turn not in self._started:
                return "not started"
            if results <= _DONE:
                return "succeeded"
            return "failed" if results & {Result.FAILED, Result.SKIPPED} else "waiting"

        return [TurnReport(turn.layer, turn.wave, turn.clusters, result(turn)) for turn in self.turns]

    def _reason_to_stop(self, turn: Turn, stack: StackId) -> LayerReport | None:
        earlier = [part for one in self.turns[: self.turns.index(turn)] for part in one.parts]
        if unfinished := [str(part.cluster) for part in earlier if self._results.get(part) not in _DONE]:
            error = f"The rollout stopped at {', '.join(unfinished)}, before wave {turn.wave}'s {_names(turn)}."
            return LayerReport(stack, Result.WAITING, error=f"{error} {self._resume()}")
        last_wave = self._runner.options.wave
        behind = [rollout for rollout in self._earlier() if rollout.remaining]
        if stopped := [rollout.turns[0].layer for rollout in behind if not rollout.is_postponed]:
            return LayerReport(stack, Result.WAITING, error=f"The rollout of {stopped[0]} must finish first.")
        is_ahead = any(part.reads(other) for part in turn.parts for rollout in behind for other in rollout.remaining)
        if is_ahead or (last_wave is not None and turn.wave > last_wave):
            error = f"The rollout stops after wave {last_wave}, as --wave asks. {self._resume()}"
            return LayerReport(stack, Result.WAITING, error=error, postponed=True)
        if self._runner.engine.interrupted.is_set():
            return LayerReport(stack, Result.FAILED, error=f"The run was interrupted. {self._resume()}")
        try:
            if problems := self._problems_of(turn.after, stack):
                alone = f"`--layer {turn.parts[0]}` runs that cluster regardless."
                lines = [f"Wave {turn.wave} did not start, as a cluster before it is not healthy.", *problems]
                return LayerReport(stack, Result.FAILED, error="\n".join([*lines, f"{self._resume()} {alone}"]))
            if len(self.parts) > 1:
                self._runner.observer.progressed(stack, f"wave {turn.wave}: {_names(turn)}")
            self._back_up(turn.parts)
        except Refused as refusal:
            return LayerReport(stack, Result.FAILED, error=str(refusal), refused=True, problems=list(refusal.problems))
        except EngineError as error:
            return LayerReport(stack, Result.FAILED, error=f"Wave {turn.wave} did not start: {error}")
        return None

    def _problems_of(self, parts: Sequence[Part], stack: StackId) -> list[str]:
        """Wait for a cluster that Rancher calls updating: it may be taking a snapshot, or be stuck on the change."""
        began, clusters = time.monotonic(), self._environment.settings.downstream
        while parts:
            health = self._health_of(parts)
            problems = [text for one in health.values() for text in one.texts(*_UNHEALTHY)]
            busy = {part: texts[0] for part, one in health.items() if (texts := one.texts(Verdict.INCONCLUSIVE))}
            if problems or not busy:
                return problems
            self._runner.observer.progressed(stack, f"the next turn waits for {next(iter(busy.values()))}")
            deadline = began + min(clusters[str(part.cluster)].ready_timeout_seconds for part in busy)
            if time.monotonic() >= deadline or self._runner.engine.interrupted.wait(_POLL_SECONDS):
                return list(busy.values())
        return []

    def _health_of(self, parts: Sequence[Part]) -> dict[Part, Health]:
        environment = self._environment
        stacks = [
            stack
            for stack in stacks_of(environment.name, environment.settings)
            if any(stack.holds(part) for part in parts)
            or (not stack.cluster and stack.layer != SNAPSHOTS.layer and parts[0].depends_on(str(stack.layer)))
        ]
        states = {stack: one["resources"] for stack, one in self._runner.backend.deployments(stacks).items()}
        found = check_health(self._runner.engine, environment, states, stacks, set(parts).__contains__)
        return {part: health for of_stack in found.values() for part, health in of_stack.parts.items()}

    def _resume(self) -> str:
        return f"The next `ranchstack up {self._environment.name}` resumes it."


def _names(turn: Turn) -> str:
    return ", ".join(turn.clusters)
