"""A refresh while Rancher is down.

A refresh that cannot reach Rancher drops its first login from the state, with no error, so none is started. Where the
objects of Rancher's or the ingress's release have drifted, they are put back first.
"""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ranchstack import probes
from ranchstack.components.errors import Problem, Refused
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.cluster.outputs import MANAGEMENT
from ranchstack.program.layers.rancher.outputs import API_TOKEN, CA_CERTIFICATE, RANCHER, RANCHER_URL
from ranchstack.program.stacks import Part, StackId

from .pulumi_cli.engine import EngineError
from .pulumi_cli.state import outputs_of
from .rancher_credentials import needs_rancher
from .release_drift import READY_SECONDS, Repairs, with_steps
from .releases import Comparison, Release, compare, releases_in
from .report import LayerReport, Report, Result
from .runner import Runner
from .update import Confirm, declined


def _serves_rancher(release: Release) -> bool:
    """Return whether it is Rancher's own release or the ingress controller's."""
    return release.name == "rancher" or release.name in LAYERS[MANAGEMENT.layer].charts


@dataclass(frozen=True)
class Outage:
    runner: Runner
    stacks: list[StackId]
    """The chosen stacks that are deployed."""
    url: str
    ca: str
    comparisons: list[Comparison]
    """The comparisons of their releases in the management cluster. Other clusters are reached through Rancher."""

    @classmethod
    def find(cls, runner: Runner, deployed: Sequence[StackId], chosen: Sequence[StackId]) -> "Outage | None":
        """Return None if Rancher answers. Raise `Refused` if it does not, and no drift in `chosen` could be why."""
        # The layers beneath Rancher must be refreshable without it: that is how a lost cluster is rebuilt.
        if not any(map(needs_rancher, chosen)):
            return None
        backend, engine = runner.backend, runner.engine
        for state in backend.states([one for one in deployed if one.holds(Part(RANCHER.layer))]).values():
            outputs = outputs_of(state)
            url, ca = RANCHER_URL.get(outputs) or "", CA_CERTIFICATE.get(outputs) or ""
            if not API_TOKEN.is_in(outputs) or engine.probe(probes.health.rancher_answers, url, ca):
                continue
            direct = [one for one in releases_in(backend, deployed) if url not in one.kubeconfig]
            found = compare(backend, engine, direct)
            stacks = [stack for stack in chosen if stack in deployed]
            outage = cls(runner, stacks, url, ca, [one for one in found if one.release.stack in stacks])
            if not outage._causes:
                raise outage.refusal(outage._fix(found))
            return outage
        return None

    def refusal(self, fix: str) -> Refused:
        return Refused.because("rancher", f"{self.url} does not answer, so it cannot be refreshed. {fix}")

    def not_compared(self, stack: StackId) -> LayerReport:
        error = f"It was not compared in full, because {self.url} does not answer. `up --refresh` brings it back first."
        return LayerReport(stack, Result.WAITING, error=error)

    def plan(self, previewed: Report, version: str | None) -> Report:
        """Return the plan for bringing Rancher back, whose `version` is the one in the settings.

        `previewed` is a preview without a refresh, for its guards. A layer may fail there because Rancher is down.
        """
        later = f"It is previewed once {self.url} answers again."
        layers = [
            layer if self._stops_the_repair(layer) else LayerReport(layer.stack, Result.WAITING, error=later)
            for layer in previewed.layers
        ]
        layers = [with_steps(layer, self._causes) for layer in layers]
        plan = replace(previewed, layers=layers, problems=previewed.all_problems)
        # After a restore for a rollback, the version in Helm's record would corrupt the data by starting.
        installed = next((one.version for one in self._causes if one.release.name == "rancher"), version)
        if plan.ok and installed != version:
            fix = f"Helm's record is of {installed}, so run `up` without --refresh, which installs {version}."
            raise self.refusal(fix)
        return plan

    def end(self, plan: Report, confirm: Confirm | None, proceed: Callable[[], Report]) -> Report:
        """Carry out `plan` if it is approved, wait for Rancher, and return the report of `proceed` with these steps."""
        if not plan.ok:
            return replace(plan, operation="up", layers=[replace(layer, steps=[]) for layer in plan.layers])
        if confirm and not confirm(plan):
            raise declined()
        self.runner.backend.require_unlocked(self.stacks)  # the repair does not go through the engine
        repairs = Repairs(self.runner)
        repairs.put_back(self._causes)
        if not repairs.errors:
            repairs.await_rollouts([layer.stack for layer in plan.layers])
        skipped = [LayerReport(layer.stack, Result.SKIPPED, error="It did not run.") for layer in plan.layers]
        report, problems = Report(plan.environment, "up", skipped), list[Problem]()
        if not repairs.errors and not self.runner.engine.interrupted.is_set():
            try:
                self.runner.observer.progressed(self._causes[0].release.stack, f"waiting for {self.url}")
                seconds = min(READY_SECONDS, self.runner.options.timeout_seconds)
                self.runner.engine.probe(probes.releases.await_rancher, self.url, self.ca, seconds)
                report = proceed()
                problems = report.all_problems
            except EngineError as error:
                problems = [Problem("", str(error))]
            except Refused as refusal:
                problems = list(refusal.problems)
        # Something has changed by now, so a refusal of the rest is a failure, and not a refusal of the run.
        for problem in problems:
            repairs.fail(self._causes[0].release.stack, f"Objects were put back, but the run then stopped. {problem}")
        layers = [replace(layer, problems=[]) for layer in report.layers]
        return replace(report, layers=repairs.reported_in(layers), problems=[])

    @property
    def _causes(self) -> list[Comparison]:
        return [one for one in self.comparisons if one.objects and _serves_rancher(one.release)]

    def _stops_the_repair(self, previewed: LayerReport) -> bool:
        """Return whether its guards did not pass. A program declares its resources only after they have."""
        own = {one.release.urn for one in self._causes if one.release.stack == previewed.stack}
        unguarded = previewed.result in (Result.FAILED, Result.SKIPPED) and not own <= previewed.registered.keys()
        return previewed.refused or unguarded or self.runner.engine.interrupted.is_set()

    def _fix(self, found: list[Comparison]) -> str:
        for one in found:
            release, environment = one.release, one.release.stack.environment
            if not _serves_rancher(release):
                continue
            if one.objects:
                return f"Run `ranchstack up {environment} --refresh` with no --layer, which puts back {release}."
            if one.error:
                return one.error
            if one.revision is None:
                target = f"--stack {self.runner.backend.name_of(release.stack)} --target {shlex.quote(release.urn)}"
                return f"To install {release} again, run `pulumi refresh {target}`, then `up --force`."
        return "Bring it back first."
