"""Which of a plan's deletions and replacements need consent, and under which name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from ranchstack.components.errors import Problem
from ranchstack.program.effects.change import Change
from ranchstack.program.stacks import StackId

from .harmless import is_harmless, matches
from .ownership import is_ours, owners
from .pulumi_cli.state import Resource, State, name_of
from .removals import REMOVALS
from .report import LayerReport, Step

_DESCRIPTIONS = {"rancher.backup.key": "the encryption key of Rancher's backups"}
_REMOVALS = (*REMOVALS, "replace")


class Protection:
    """The state of some stacks before a run, and the consent given for that run."""

    def __init__(
        self, states: Mapping[StackId, State], allow: Collection[str], changes: Sequence[Change] = (), *, strict: bool
    ) -> None:
        """`strict` is for a protected environment. In any other, only a resource with `protect` needs consent."""
        self._states, self._allow, self._changes, self._strict = states, set(allow), changes, strict
        self._stored = {resource["urn"]: resource for state in states.values() for resource in state}

    def guards(self, stack: StackId) -> bool:
        """Return whether `stack` has anything that needs consent."""
        return any(self._is_guarded(one["type"], one["urn"], one) for one in self._states.get(stack, []))

    def with_deletions(self, plan: Sequence[LayerReport]) -> list[LayerReport]:
        """Return `plan` with each retained resource that a changed setting deletes shown as deleted."""

        def corrected(step: Step) -> Step:
            if step.operation == "forget" and (change := self._deleting(step.urn)):
                own = () if change.resource in (None, step.name) else (f"goes with {change.setting}",)
                return replace(step, operation="delete", effects=(*step.effects, *own))
            return step

        return [replace(layer, steps=list(map(corrected, layer.steps))) for layer in plan]

    def marked(self, plan: Sequence[LayerReport]) -> list[LayerReport]:
        """Return `plan` with the consent that each step lacks."""
        to_remove = {step.name for step in _removals(plan)}

        def mark(step: Step) -> Step:
            return replace(step, needs=self._missing_consent(step, to_remove)) if step.operation in _REMOVALS else step

        return [replace(layer, steps=list(map(mark, layer.steps))) for layer in plan]

    def problems(self, marked: Iterable[LayerReport]) -> list[Problem]:
        """Return a problem for each step that lacks a consent of its own."""
        return [
            Problem(
                step.name,
                f"this would {step.operation} {self._described(step)} in {layer.stack}. "
                f"If you mean it, add `--allow {step.name}`.",
            )
            for layer in marked
            for step in layer.steps
            if step.needs == step.name
        ]

    def to_lift(self, plan: Iterable[LayerReport]) -> dict[StackId, list[Resource]]:
        """Return the protected and the retained resources that an approved `plan` deletes.

        A layer that could not be previewed completely may also remove any that the consent names.
        """
        lifted = {}
        for layer in plan:
            to_remove = {step.urn for step in _removals([layer])}
            named = () if layer.done else self._allow
            lifted[layer.stack] = [
                one
                for one in self._states.get(layer.stack, [])
                if (one.get("protect") and (one["urn"] in to_remove or name_of(one) in named))
                or ((change := self._deleting(one["urn"])) and change.consent in self._allow)
            ]
        return {stack: resources for stack, resources in lifted.items() if resources}

    def _deleting(self, urn: str) -> Change | None:
        """Return the change that deletes a retained resource."""
        name = urn.rpartition("::")[2]
        return next((one for one in self._changes if matches(name, one.deletes) and is_ours(urn)), None)

    def _is_guarded(self, type_: str, urn: str, stored: Resource) -> bool:
        if stored.get("protect"):
            return True
        # The engine deletes no real object for a component, or for a resource that is retained or only read.
        in_state_only = stored.get("retainOnDelete") or stored.get("external") or (stored and not stored.get("custom"))
        return self._strict and not in_state_only and not is_harmless(type_, urn)

    def _missing_consent(self, step: Step, to_remove: Collection[str]) -> str | None:
        if change := self._deleting(step.urn):
            return None if change.consent in self._allow else change.consent
        stored = self._stored.get(step.urn, {})
        if step.name in self._allow or not self._is_guarded(step.type, step.urn, stored):
            return None
        # A setting's patterns could match the name of a user's resource by chance.
        causes = [one.consent for one in self._changes if matches(step.name, one.covers) and is_ours(step.urn)]
        if stored.get("protect"):
            names = list(filter(None, causes))
        elif None in causes:  # a change that needs no consent removes it
            return None
        else:
            names = [*(owner for owner in owners(step.urn) if owner in to_remove), *filter(None, causes)]
        return None if self._allow.intersection(names) else next(iter(names), step.name)

    def _described(self, step: Step) -> str:
        kind, identifier = step.type.rpartition(":")[2], self._stored.get(step.urn, {}).get("id")
        # These providers' ids are digests, or the word "none".
        named = identifier if identifier and not step.type.startswith(("random:", "tls:")) else step.name
        return _DESCRIPTIONS.get(step.name, f"{kind} {named}")


def _removals(plan: Iterable[LayerReport]) -> list[Step]:
    return [step for layer in plan for step in layer.steps if step.operation in _REMOVALS]
