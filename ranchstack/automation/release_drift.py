"""Putting back the objects of Helm releases, before and after the engine's part of `up --refresh`."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TypeVar

from ranchstack import probes
from ranchstack.probes.release_types import DriftedObject
from ranchstack.program.stacks import StackId

from .pulumi_cli.engine import EngineError
from .releases import Comparison, compare, releases_in
from .report import LayerReport, Report, Result
from .runner import Runner
from .token_substitution import substitute_kubeconfigs

T = TypeVar("T")
Layers = list[LayerReport]

READY_SECONDS = 900
_CHANGES = ("create", "update", "replace", "delete", "forget")
_AFTER_UPGRADE = "comes after any upgrade of the release, and then goes by its new manifest"


def compared_beside(runner: Runner, stacks: Sequence[StackId], previews: Callable[[], T]) -> tuple[T, list[Comparison]]:
    """Run `previews`, and meanwhile compare the releases of `stacks`."""
    if not stacks:
        return previews(), []
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(lambda: compare(runner.backend, runner.engine, releases_in(runner.backend, stacks)))
        return previews(), found.result()


def with_steps(layer: LayerReport, comparisons: Sequence[Comparison]) -> LayerReport:
    """Return `layer` with the steps of its own releases in front, where they are carried out."""
    steps = [step for one in comparisons if one.release.stack == layer.stack for step in one.steps]
    return layer.with_steps([*steps, *layer.steps])


def failed(layer: LayerReport, errors: Sequence[str]) -> LayerReport:
    if not errors:
        return layer
    return replace(layer, result=Result.FAILED, refused=False, error="\n".join(filter(None, [layer.error, *errors])))


class Repairs:
    """Puts objects back, and remembers the results for the report."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.done: list[Comparison] = []
        self.errors: dict[StackId, list[str]] = {}

    def put_back(self, comparisons: Sequence[Comparison]) -> None:
        """Repair one release at a time, because one has the definitions and the controllers that the next needs."""
        for one in comparisons:
            if not one.objects or self._runner.engine.interrupted.is_set():
                continue
            release, keys = one.release, [found.key for found in one.objects]
            self._runner.observer.progressed(release.stack, f"putting back the objects of {release}")
            try:
                with self._kubeconfigs(one) as substitutes:
                    place = release.place(substitutes)
                    failures = self._runner.engine.probe(probes.releases.repair, place, one.revision, keys)
            except EngineError as error:
                failures = dict.fromkeys(keys, str(error))
            self.done.append(replace(one, objects=[found for found in one.objects if found.key not in failures]))
            for found in one.objects:
                if found.key in failures:
                    self.fail(release.stack, _not_put_back(one, found, failures[found.key]))

    def await_rollouts(self, stacks: Sequence[StackId]) -> None:
        """Wait for the repaired Deployments, as Helm would. The program checks only some of them."""
        runner, seconds = self._runner, min(READY_SECONDS, self._runner.options.timeout_seconds)
        repaired = {one.release.urn: deployments for one in self.done if (deployments := _deployments_in(one))}
        repaired_stacks = [stack for stack in stacks if any(one.release.stack == stack for one in self.done)]
        # The states are read again, because the run may have renewed a kubeconfig.
        for release in releases_in(runner.backend, repaired_stacks) if repaired else []:
            if release.urn not in repaired or runner.engine.interrupted.is_set():
                continue
            runner.observer.progressed(release.stack, f"waiting for the pods of {release}")
            try:
                runner.engine.probe(probes.releases.await_rollouts, release.kubeconfig, repaired[release.urn], seconds)
            except EngineError as error:
                self.fail(release.stack, f"The objects of {release} were put back, but after {seconds:g} s {error}.")

    def reported_in(self, layers: Layers) -> Layers:
        return [failed(with_steps(layer, self.done), self.errors.get(layer.stack, [])) for layer in layers]

    def fail(self, stack: StackId, error: str) -> None:
        self.errors.setdefault(stack, []).append(error)

    def _kubeconfigs(self, comparison: Comparison) -> AbstractContextManager[dict[str, str]]:
        release, runner = comparison.release, self._runner
        if not comparison.refused:
            return nullcontext({})
        return substitute_kubeconfigs(runner.backend, runner.engine, release.stack, release.state.resources)


class ReleaseDrift:
    """The part of one `up --refresh` that the engine cannot do. With no `stacks` it does nothing."""

    def __init__(self, runner: Runner, stacks: Sequence[StackId]) -> None:
        self._runner, self._stacks, self._repairs = runner, stacks, Repairs(runner)
        self._first: list[Comparison] = []
        self._after_upgrade: list[Comparison] = []
        self._unread: list[Comparison] = []

    def shown_in(self, preview: Callable[[], Report]) -> Report:
        """Run `preview`, find the drift meanwhile, and return its plan with a step for each object.

        A release that the run upgrades is repaired afterwards: its old manifest could undo a change by hand that the
        settings have just taken over, and have Flux prune by the old path. So is one that the preview did not reach,
        which the run may yet upgrade. One that the run removes is left alone.
        """
        plan, found = compared_beside(self._runner, self._stacks, preview)
        steps = (step for layer in plan.layers for step in layer.steps)
        planned = {step.urn: step.operation for step in steps if step.operation in _CHANGES}
        found = [one for one in found if one.release.stack in [layer.stack for layer in plan.layers]]
        unchanged = {urn for layer in plan.layers for urn in layer.registered} - planned.keys()
        staying = [one for one in found if planned.get(one.release.urn, "update") == "update"]
        self._first = [one for one in staying if one.release.urn in unchanged]
        self._after_upgrade = [one for one in staying if one.objects and one.release.urn not in unchanged]
        self._unread = [one for one in staying if one.error and one.release.urn not in planned]

        def shown(layer: LayerReport) -> LayerReport:
            later = [
                replace(step, effects=(*step.effects, _AFTER_UPGRADE))
                for one in self._after_upgrade
                if one.release.stack == layer.stack
                for step in one.steps
            ]
            return self._warned(with_steps(layer.with_steps([*layer.steps, *later]), self._first))

        return replace(plan, layers=list(map(shown, plan.layers)))

    def around(self, run: Callable[[], Layers], *, repeatable: bool) -> Layers:
        """Carry out the approved plan, in which `run` is the engine's part, and return all that was done."""
        # A repair does not go through the engine, so nothing else would keep it out of a stack that is locked.
        if stacks := list(dict.fromkeys(one.release.stack for one in self._first if one.objects)):
            self._runner.backend.require_unlocked(stacks)
        self._repairs.put_back(self._first)
        layers = run()
        if left := self._left_by_upgrades(layers):
            self._repairs.put_back(left)
            # The readiness checks met those objects as they were, and may have stopped the run.
            again = {layer.stack: layer for layer in run()} if repeatable else {}
            layers = [layer.followed_by(again[layer.stack]) if again else layer for layer in layers]
        self._repairs.await_rollouts([layer.stack for layer in layers if layer.done])
        return list(map(self._warned, self._repairs.reported_in(layers)))

    def _left_by_upgrades(self, layers: Layers) -> list[Comparison]:
        """Compare again. An upgrade repairs neither a custom resource's fields nor one that its manifest omits."""
        runner, applied = self._runner, {urn for layer in layers for urn in layer.registered}
        shown = {one.release.urn: one for one in self._after_upgrade if one.release.urn in applied}
        if not shown or runner.engine.interrupted.is_set():
            return []
        stacks = list(dict.fromkeys(one.release.stack for one in shown.values()))
        releases = [release for release in releases_in(runner.backend, stacks) if release.urn in shown]
        left = []
        for now in compare(runner.backend, runner.engine, releases):
            approved = {one.key for one in shown[now.release.urn].objects}
            if objects := [one for one in now.objects if one.key in approved]:
                left.append(replace(now, objects=objects))
        return left

    def _warned(self, layer: LayerReport) -> LayerReport:
        """Add warnings, not errors: a lost cluster or a failed upgrade must not stop the run that restores it."""
        errors = [one.error for one in self._unread if one.error and one.release.stack == layer.stack]
        return replace(layer, warnings=[*layer.warnings, *errors])


def _deployments_in(comparison: Comparison) -> list[tuple[str, str]]:
    return [(str(one.namespace), one.name) for one in comparison.objects if one.kind == "Deployment"]


def _not_put_back(comparison: Comparison, found: DriftedObject, reason: str) -> str:
    if comparison.release.reveals(reason):
        reason = "the Kubernetes API rejects it"
    fix = "" if found.missing else " If one of its fields cannot be changed, delete it and run this again."
    return f"{found} of {comparison.release} was not put back: {reason}.{fix}"
