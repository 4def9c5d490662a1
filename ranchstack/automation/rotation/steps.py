"""The steps that keys with generations go through. Where each stands is read from its stack, never remembered."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from ranchstack.components.generations import KeyGenerations, generation_name
from ranchstack.program import rotation
from ranchstack.program.stacks import StackId

from ..pulumi_cli.state import Resource
from .report import Outcome, Phase
from .run import Run


@dataclass(frozen=True, kw_only=True)
class Key:
    name: str
    """As the program knows it, such as backups.apps."""
    cluster: str
    stack: StackId
    resource: str
    """The logical name of its first generation."""
    consumer: StackId
    holders: tuple[str, ...]
    """The logical names of the resources that change when it does."""


@dataclass
class Turn:
    """One key's way from an old generation to a new."""

    key: Key
    old: int
    new: int
    phase: Phase = Phase.PENDING
    begun: bool = False
    objection: str = ""

    @property
    def resources(self) -> list[str]:
        return [generation_name(self.key.resource, generation) for generation in (self.old, self.new)]


class Steps(ABC):
    """A kind of key says which there are, how one is proved, and how to see that its consumers have it."""

    plan: str
    """What happens to each key, for the person who is asked."""

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def keys(self) -> list[Key]:
        """Those that were asked for. Raises `Refused`, with the steps by hand, over one that is not ours."""

    @abstractmethod
    def label(self, key: Resource) -> str:
        """What a person knows it by. No secret."""

    @abstractmethod
    def unproved(self, turns: list[Turn]) -> dict[str, str]:
        """Try each new key. Returns, by name, why any may not be used yet."""

    @abstractmethod
    def lagging(self, turns: list[Turn]) -> dict[str, str]:
        """Returns, by name, why any old key may still be needed."""

    @abstractmethod
    def farewell(self, turn: Turn, old: str) -> str:
        """What to say once the old key has gone."""

    def require_room(self, turns: list[Turn]) -> None:  # noqa: B027
        """Raises `Refused` if a new key could not be made."""

    def new_key(self, turn: Turn) -> Resource:
        return self.run.resources(turn.key.stack)[turn.resources[1]]

    def consent(self, step: str, turn: Turn) -> str:
        """The option that passes over the `proof` of a key, or the wait for its `consumers`."""
        return f"`--allow {shlex.quote(f'skip-{step}.{turn.key.name}')}`"

    def passes_over(self, step: str, turn: Turn) -> bool:
        return f"skip-{step}.{turn.key.name}" in self.run.options.allow

    def rotate(self) -> list[Outcome]:
        run, keys = self.run, self.keys()
        stacks = [stack for key in keys for stack in (key.stack, key.consumer)]
        run.require_deployed(stacks)
        run.read(stacks)
        turns = turns_of({key: self._standing(key) for key in keys})
        going = [turn for turn in turns if turn.phase is not Phase.ROTATED]
        self.require_room([turn for turn in going if turn.phase is Phase.PENDING])
        pending = run.require_nothing_else(
            [stack for turn in going for stack in (turn.key.stack, turn.key.consumer)],
            [name for turn in going if turn.begun for name in (*turn.resources, *turn.key.holders)],
        )
        run.ask([f"{turn.key.name}: {'go on with its rotation: ' * turn.begun}{self.plan}" for turn in going])

        old = {turn.key: self._label(turn.key, turn.old) for turn in going}
        if self._make(going) and self._move(going, pending):
            self._revoke(going)
        run.read(key.stack for key in keys)
        return [self._outcome(turn, old.get(turn.key)) for turn in turns]

    def _make(self, turns: list[Turn]) -> bool:
        new = [turn for turn in turns if turn.phase is Phase.PENDING]
        return self._step(new, Phase.MADE, lambda turn: KeyGenerations(turn.old, turn.new))

    def _move(self, turns: list[Turn], pending: set[str]) -> bool:
        self._judge("proof", [turn for turn in turns if turn.phase is Phase.MADE], self.unproved)
        proved = [turn for turn in turns if turn.phase is Phase.MADE and not turn.objection]
        halfway = [turn for turn in turns if turn.phase is Phase.MOVED and pending.intersection(turn.key.holders)]
        return self._step(proved + halfway, Phase.MOVED, lambda turn: KeyGenerations(turn.new, turn.old))

    def _revoke(self, turns: list[Turn]) -> None:
        moved = [turn for turn in turns if turn.phase is Phase.MOVED]
        self._judge("consumers", moved, self.lagging)
        free = [turn for turn in moved if not turn.objection]
        self._step(free, Phase.ROTATED, lambda turn: KeyGenerations(turn.new))

    def _judge(self, step: str, turns: list[Turn], objections: Callable[[list[Turn]], dict[str, str]]) -> None:
        if judged := [turn for turn in turns if not self.passes_over(step, turn)]:
            self.run.read(stack for turn in judged for stack in (turn.key.stack, turn.key.consumer))
            found = objections(judged)
            for turn in judged:
                turn.objection = found.get(turn.key.name, "")

    def _step(self, turns: list[Turn], phase: Phase, wanted: Callable[[Turn], KeyGenerations]) -> bool:
        stacks = [turn.key.stack for turn in turns] + [turn.key.consumer for turn in turns if phase is Phase.MOVED]
        if turns and not self.run.up(stacks, rotation.as_variable({turn.key.name: wanted(turn) for turn in turns})):
            return False
        for turn in turns:
            turn.phase = phase
        return True

    def _standing(self, key: Key) -> "Standing":
        pattern = re.compile(rf"{re.escape(key.resource)}(?:\.(\d+))?")
        held = {int(found[1] or 0) for name in self.run.resources(key.stack) if (found := pattern.fullmatch(name))}
        return rotation.recorded(self.run.outputs(key.stack), key.name), held

    def _label(self, key: Key, generation: int) -> str | None:
        held = self.run.resources(key.stack).get(generation_name(key.resource, generation))
        return self.label(held) if held else None

    def _outcome(self, turn: Turn, old: str | None) -> Outcome:
        # A run that stopped may have got further with some keys than with others.
        recorded, held = self._standing(turn.key)
        now = under_way(turn.key, recorded, held)
        phase = now.phase if now else Phase.ROTATED if recorded.in_use >= turn.new else Phase.PENDING
        message = self.farewell(turn, old) if phase is Phase.ROTATED and old else turn.objection
        return Outcome(turn.key.name, phase, message, old, self._label(turn.key, turn.new))


# What a stack's outputs say of a key, and the generations that its state holds. A killed run leaves them apart.
Standing = tuple[KeyGenerations, set[int]]


def under_way(key: Key, recorded: KeyGenerations, held: set[int]) -> Turn | None:
    others = {*recorded.all, *held} - {recorded.in_use}
    if not others:
        return None
    other = min(others) if recorded.spare is None else recorded.spare
    if other < recorded.in_use:
        return Turn(key, other, recorded.in_use, Phase.MOVED, begun=True)
    made = recorded.has_next and other in held
    return Turn(key, recorded.in_use, other, Phase.MADE if made else Phase.PENDING, begun=True)


def turns_of(standings: dict[Key, Standing]) -> list[Turn]:
    """Keys that are rotated together get one number, so a second run can tell which of them are done."""
    begun = {key: turn for key, standing in standings.items() if (turn := under_way(key, *standing))}
    in_use = {key: recorded.in_use for key, (recorded, _) in standings.items()}
    goal = max((turn.new for turn in begun.values()), default=max(in_use.values()) + 1)
    return [
        begun.get(key) or Turn(key, now, max(now, goal), Phase.PENDING if now < goal else Phase.ROTATED)
        for key, now in in_use.items()
    ]
