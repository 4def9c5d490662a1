"""Completes the engine's previews into a plan, and finds every reason to refuse it. `preview` and `up` share this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project
from ranchstack.program.config.validation import offline_problems
from ranchstack.program.effects import guard
from ranchstack.program.rollout import Turn, turns
from ranchstack.program.stacks import Part, StackId, parts_of

from . import project_deletions
from .applied import Applied
from .backups.before_update import BeforeUpdate
from .check import CheckReport, check_environment
from .kept import with_kept
from .lifting import lifting_problems
from .offline import needs_offline_steps, with_offline_steps
from .ownership import parts_by_urn
from .promotion.gate import require_promoted
from .promotion.history import History
from .protection import Protection
from .pulumi_cli.backend import merged
from .pulumi_cli.state import State, name_of, outputs_of
from .report import LayerReport, Report, Result, TurnReport
from .runner import Runner
from .step_effects import restarts_nodes, with_effects
from .stored_protection import with_stored_protection

HistoryOf = Callable[[str], History]


class Review:
    backups: BeforeUpdate
    """The backups that the plan calls for. Set by `plan()`."""

    def __init__(
        self,
        runner: Runner,
        environment: Environment,
        states: Mapping[StackId, State],
        history_of: HistoryOf,
        covers: Callable[[Part], bool],
    ) -> None:
        """`states` are those of the deployed stacks in the run. `covers` says which of their parts are in it."""
        self._covers = covers
        self._runner, self._environment, self._states, self._history_of = runner, environment, states, history_of
        self.applied = Applied.read(runner.backend, environment.name, states)
        self.changes = [change for change in self.applied.changes(environment) if covers(change.part)]
        self._strict = not environment.settings.disposable or self.applied.was_protected
        self.protection = Protection(states, runner.options.allow, self.changes, strict=self._strict)

    def protected_removals(self, stack: StackId) -> set[str]:
        """Return the URNs of the protected resources that the settings no longer have."""
        protected = {name_of(one): one["urn"] for one in self._states.get(stack, []) if one.get("protect")}
        planned = {resource.name for resource in self._checked.resources} if protected else set()
        return {urn for name, urn in protected.items() if name not in planned}

    def plan(self, previewed: Sequence[LayerReport], problems: Sequence[Problem] = ()) -> Report:
        """Return the whole plan, with `problems` and every other reason to refuse it."""
        layers = self.completed(previewed)
        self.backups = BeforeUpdate(
            self._runner, self._environment, self._states, layers, protected=self._strict, covers=self._covers
        )
        # The refusal of a rename says more than that of the deletion.
        renames = {change.consent for change in self.changes if change.is_rename}
        removals = [problem for problem in self.protection.problems(layers) if problem.setting not in renames]
        # A removed setting and its resource have one consent, which is asked for once.
        asked = [*self._runner.options.allow, *(problem.setting for problem in removals)]
        found = [
            *problems,
            *self._offline_problems(previewed),
            *self._changes_beyond_the_choice(layers),
            *guard.problems(self.changes, asked),
            *removals,
            *project_deletions.problems(self._runner, self._states, layers),
            *self.backups.problems,
            *lifting_problems(self._runner.backend, self.protection.to_lift(layers)),
        ]
        order = [TurnReport(turn.layer, turn.wave, turn.clusters) for turn in self.turns(layers)]
        return Report(self._environment.name, "preview", list(map(_failed_if_refused, layers)), found, rollout=order)

    def turns(self, previewed: Sequence[LayerReport]) -> list[Turn]:
        """Return the order in which clusters take the changes that restart them."""
        steps = [{"urn": step.urn} for layer in previewed for step in layer.steps if restarts_nodes(step)]
        outputs = merged(map(outputs_of, self._states.values()))
        deployed = {part for state in self._states.values() for part in parts_by_urn(state).values()}
        chosen = set(filter(self._covers, deployed))
        return turns(self._environment.settings, self.changes, outputs, chosen, set(parts_by_urn(steps).values()))

    def _changes_beyond_the_choice(self, layers: Sequence[LayerReport]) -> list[Problem]:
        """In one stack, a cluster's run has the layers that it reads. It must not change them unasked."""
        owners = parts_by_urn({"urn": step.urn} for layer in layers for step in layer.steps).values()
        if others := ", ".join(dict.fromkeys(str(part) for part in owners if not self._covers(part))):
            return [Problem("--layer", f"this stack has changes to {others} too. Add --with-upstream to apply them.")]
        return []

    def completed(self, previewed: Sequence[LayerReport]) -> list[LayerReport]:
        """Return the engine's previews as a reviewer sees them."""
        layers = with_stored_protection(previewed, self._states)
        if needs_offline_steps(layers):
            checked, adopted = self._checked, self._environment.settings.adopt
            layers = with_offline_steps(
                layers,
                checked.resources,
                self._states,
                adopted,
                has_all_extensions=checked.has_all_extensions,
                covers=self._covers,
            )
        layers = with_kept(self.protection.with_deletions(layers), self._states)
        layers = with_effects(layers, self.changes, self._runner.options.allow)
        return self.protection.marked(layers)

    def _offline_problems(self, previewed: Sequence[LayerReport]) -> list[Problem]:
        """Return the problems found without the engine, which cannot run the policies on a layer that must wait."""
        settings = self._environment.settings
        problems = [] if self._states else offline_problems(settings)
        running = any(layer.attempts or not layer.done for layer in previewed)
        # An error in a project's own code stops everything, even in a layer that waits or in one cluster's function.
        unseen = not previewed or any(not layer.done for layer in previewed)
        has_unseen_code = unseen and Project.around(self._environment.folder).has_own_code
        if has_unseen_code or (running and (self._strict or settings.adopt)):
            problems += self._checked.problems
        outputs = [(stack, outputs_of(state)) for stack, state in self._states.items()]
        left_out = [part for part in parts_of(settings) if not self._covers(part)]
        try:
            require_promoted(settings, outputs, self._history_of, self._runner.options.allow, left_out)
        except Refused as refusal:
            problems += refusal.problems
        return problems

    @cached_property
    def _checked(self) -> CheckReport:
        return check_environment(self._environment, self._runner.engine.environ)


def _failed_if_refused(layer: LayerReport) -> LayerReport:
    if not layer.problems:
        return layer
    errors = [str(Refused(layer.problems)), layer.error if layer.result is Result.FAILED else None]
    return replace(layer, result=Result.FAILED, refused=True, error="\n".join(filter(None, errors)))
