"""The parts that one run of the program leaves out, so that a stack's clusters need not run together.

The engine deletes whatever a program does not register. So a run that leaves parts out is either restricted with
`--target` by the command that started it, or ends by raising.
"""

import json
import os
from dataclasses import dataclass

from ranchstack.components.errors import Waiting

from . import request
from .stacks import Part

ENDED_EARLY = "This run left parts out on purpose, so it stops before the engine's deletions."
_RESULTS = "ranchstack-parts:"


class LeftOut(Waiting):
    """The part is not in this run, or it reads one that is not."""

    def __init__(self) -> None:
        super().__init__("scope", ENDED_EARLY)


@dataclass(frozen=True, kw_only=True)
class Scope:
    """`preview` and `up` give one to every run. It also says that the policies are on, and that they order rollouts."""

    left_out: frozenset[Part] = frozenset()
    """It may have parts that only the state still has."""
    up_to_date: frozenset[Part] = frozenset()
    """Those of `left_out` that have nothing to apply."""
    turn: frozenset[Part] = frozenset()
    """The parts whose turn in a rollout this is."""
    targeted: bool = False

    @property
    def may_delete(self) -> bool:
        return self.targeted or not self.left_out

    def as_variable(self) -> dict[str, str]:
        groups = self.left_out - self.up_to_date, self.up_to_date, self.turn
        return {request.SCOPE: json.dumps([self.targeted, *(" ".join(sorted(map(str, one))) for one in groups)])}

    @classmethod
    def requested(cls) -> "Scope | None":
        """Return None under plain `pulumi`, and for the commands that always run whole stacks."""
        if not (text := os.environ.get(request.SCOPE)):
            return None
        targeted, *groups = json.loads(text)
        behind, up_to_date, turn = (frozenset(map(Part.parse, names.split())) for names in groups)
        return cls(left_out=behind | up_to_date, up_to_date=up_to_date, turn=turn, targeted=targeted)


def results_message(results: dict[Part, str]) -> str:
    """Return the log message that tells the command how each part of the run ended."""
    return " ".join([_RESULTS, *(f"{part}={result}" for part, result in results.items())])


def results_in(message: str) -> dict[Part, str] | None:
    """Return what a `results_message` says, or None for any other message."""
    if not message.startswith(_RESULTS):
        return None
    pairs = (word.partition("=") for word in message.split()[1:])
    return {Part.parse(name): result for name, _, result in pairs}
