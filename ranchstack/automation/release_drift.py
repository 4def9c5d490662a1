"""Putting back the objects of Helm releases, before and after the engine's part of `up --refresh`."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from ranchstack.program.layers import StackId

from .dead_tokens import substitute_kubeconfigs
from .engine import EngineError
from .releases import Comparison, DriftedObject, compare, releases_in
from .report import LayerReport, Result
from .runner import Runner

Layers = list[LayerReport]

READY_SECONDS = 900
_CHANGES = ("create", "update", "replace", "delete", "forget")
_AFTER_UPGRADE = "waits for the release's upgrade, and then goes by its new manifest"


def compared_beside(
    runner: Runner, stacks: Sequence[StackId], previews: Callable[[], Layers]
) -> tuple[Layers, list[Comparison]]:
    """Run `previews`, and meanwhile compare the releases of `stacks`."""
    if not stacks:
        return previews(), []
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(lambda: compare(runner.backend, runner.engine, releases_in(runner.backend, stacks)))
        return previews(), found.result()


def with_steps(layer: LayerReport, comparisons: Sequence[Comparison]) -> LayerReport:
    """Return `layer` with the steps of its own releases in front, where they are carried out."""
    steps = [step for one in comparisons if one.release.stack == layer.stack for step in one.steps]
    result = Result.SUCCEEDED if steps and layer.done else layer.result
    return replace(layer, steps=[*steps, *layer.steps], result=result)


def failed(layer: LayerReport, errors: Sequence[str]) -> LayerReport:
    if not errors:
        return layer
    return replace(layer, result=Result.FAILED, refused=False, error="\n".join(filter(None, [layer.error, *errors])))


class Repairs:
    """This puts objects back, and remembers what came of it for the report."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.done: list[Comparison] = []
        self.errors: dict[StackId, list[str]] = {}

    def put_back(self, comparisons: Sequence[Comparison]) -> None:
        """One release at a time, because one holds the definitions and the controllers that the next needs."""
        for one in comparisons:
            if not one.objects or self._runner.engine.interrupted.is_set():
                continue
            release, keys = one.release, [found.key for found in one.objects]
            self._runner.observer.progressed(release.stack, f"putting back the objects of {release}")
            try:
                with self._kubeconfigs(one) as substitutes:
                    place = release.place(substitutes.get(release.kubeconfig, release.kubeconfig))
                    asked = {"release": place, "revision": one.revision, "objects": keys}
                    failures = self._runner.engine.probe("releases", "repair", **asked)
            except EngineError as error:
                failures = dict.fromkeys(keys, str(error))
            self.done.append(replace(one, objects=[found for found in one.objects if found.key not in failures]))
            for found in one.objects:
                if found.key in failures:
                    self._fail(one, _not_put_back(one, found, failures[found.key]))

    def await_rollouts(self, stacks: Sequence[StackId]) -> None:
        """Helm would wait for the Deployments that it had written, and the program checks only some of them."""
        seconds = min(READY_SECONDS, self._runner.options.timeout_seconds)
        for one in self.done:
            release = one.release
            deployments = [(found.namespace, found.name) for found in one.objects if found.kind == "Deployment"]
            if not deployments or release.stack not in stacks or self._runner.engine.interrupted.is_set():
                continue
            self._runner.observer.progressed(release.stack, f"waiting for the pods of {release}")
            try:
                with self._kubeconfigs(one) as substitutes:
                    kubeconfig = substitutes.get(release.kubeconfig, release.kubeconfig)
                    asked = {"kubeconfig": kubeconfig, "deployments": deployments, "seconds": seconds}
                    self._runner.engine.probe("releases", "await_rollouts", **asked)
            except EngineError as error:
                self._fail(one, f"The objects of {release} were put back, but after {seconds:g} s {error}.")

    def reported_in(self, layers: Layers) -> Layers:
        return [failed(with_steps(layer, self.done), self.errors.get(layer.stack, [])) for layer in layers]

    def _fail(self, comparison: Comparison, error: str) -> None:
        self.errors.setdefault(comparison.release.stack, []).append(error)

    def _kubeconfigs(self, comparison: Comparison) -> AbstractContextManager[dict[str, str]]:
        release, runner = comparison.release, self._runner
        if not comparison.refused:
            return nullcontext({})
        return substitute_kubeconfigs(runner.backend, runner.engine, release.stack, release.state.resources)


class ReleaseDrift:
    """This is the share of one `up --refresh` that the engine cannot do. With no `stacks` it does nothing."""

    def __init__(self, runner: Runner, stacks: Sequence[StackId]) -> None:
        self._runner, self._stacks, self._repairs = runner, stacks, Repairs(runner)
        self._first: list[Comparison] = []
        self._after_upgrade: list[Comparison] = []

    def shown_in(self, previews: Callable[[], Layers]) -> Layers:
        """Run `previews`, find the drift meanwhile, and return their layers with a step for each object.

        A release that the run upgrades is repaired afterwards: its old manifest could undo a change by hand that the
        settings have just taken over, and have Flux prune by the old path. One that the run removes is left alone.
        """
        layers, found = compared_beside(self._runner, self._stacks, previews)
        planned = {step.urn: step.operation for layer in layers for step in layer.steps if step.operation in _CHANGES}
        self._first = [one for one in found if one.release.urn not in planned]
        self._after_upgrade = [one for one in found if one.objects and planned.get(one.release.urn) == "update"]

        def shown(layer: LayerReport) -> LayerReport:
            later = [
                replace(step, effects=(*step.effects, _AFTER_UPGRADE))
                for one in self._after_upgrade
                if one.release.stack == layer.stack
                for step in one.steps
            ]
            return self._warned(with_steps(replace(layer, steps=[*layer.steps, *later]), self._first))

        return list(map(shown, layers))

    def repair(self) -> None:
        """Call this once the plan is approved, and before the engine runs its readiness checks."""
        self._repairs.put_back(self._first)

    def finish(self, layers: Layers, run_again: Callable[[], Layers]) -> Layers:
        """Repair what the upgrades left, wait for the pods, and return `layers` with all that was done."""
        if left := self._left_by_upgrades():
            self._repairs.put_back(left)
            before = {layer.stack: layer for layer in layers}
            again = {layer.stack: layer for layer in run_again()}  # their checks met the objects as they were
            layers = [followed_by(layer, again[stack]) if stack in again else layer for stack, layer in before.items()]
        self._repairs.await_rollouts([layer.stack for layer in layers if layer.done])
        return list(map(self._warned, self._repairs.reported_in(layers)))

    def _left_by_upgrades(self) -> list[Comparison]:
        """Helm puts back neither a custom resource's fields nor one that its manifest leaves out."""
        runner, shown = self._runner, {one.release.urn: one for one in self._after_upgrade}
        if not shown or runner.engine.interrupted.is_set():
            return []
        stacks = list(dict.fromkeys(one.release.stack for one in shown.values()))
        releases = [release for release in releases_in(runner.backend, stacks) if release.urn in shown]
        left = []
        for now in compare(runner.backend, runner.engine, releases):
            before = shown[now.release.urn]
            objects = [one for one in now.objects if one.key in {found.key for found in before.objects}]
            if objects and now.revision != before.revision:
                left.append(replace(now, objects=objects))
        return left

    def _warned(self, layer: LayerReport) -> LayerReport:
        """A cluster that is lost, or a release whose upgrade failed, must not stop the run that restores it."""
        errors = [one.error for one in self._first if one.error and one.release.stack == layer.stack]
        return replace(layer, warnings=[*layer.warnings, *errors])


def followed_by(first: LayerReport, second: LayerReport) -> LayerReport:
    """Return one report for two runs of a stack."""
    steps = [*first.steps, *second.steps]
    result = Result.SUCCEEDED if steps and second.done else second.result
    return replace(second, steps=steps, result=result, seconds=first.seconds + second.seconds)


def _not_put_back(comparison: Comparison, found: DriftedObject, reason: str) -> str:
    if comparison.release.reveals(reason):
        reason = "the Kubernetes API rejects it"
    fix = "" if found.missing else " If one of its fields cannot be changed, delete it and run this again."
    return f"{found} of {comparison.release} was not put back: {reason}.{fix}"
