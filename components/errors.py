"""Defines the errors that users see. Pulumi prints a `RunError` without a traceback."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from pulumi import RunError

# A run's outcome reaches the Automation API only as text, so each kind starts with a fixed prefix.
REFUSED = "Refused:"
WAITING = "Waiting:"
CHECKING = "Checking that"
CHECK_FAILED = "The check that"
_PROBLEMS = "ranchstack-problems:"


@dataclass(frozen=True)
class Problem:
    """What is wrong with one setting, and how to fix it."""

    setting: str
    message: str

    def __str__(self) -> str:
        return f"{self.setting}: {self.message}" if self.setting else self.message


def as_log_message(problems: Iterable[Problem]) -> str:
    """Return a message for `pulumi.log.warn` that passes `problems` to the commands without ending the run."""
    # The engine would take `<{%` for the start of a colour.
    return _PROBLEMS + json.dumps(list(map(astuple, problems))).replace("<", "\\u003c")


def from_log_message(message: str) -> list[Problem]:
    """Return the problems in a message from `as_log_message`, and none for any other message."""
    if not message.startswith(_PROBLEMS):
        return []
    try:
        return [Problem(*pair) for pair in json.loads(message.removeprefix(_PROBLEMS))]
    except (ValueError, TypeError):  # the engine masks secrets in any text, which can break the JSON
        return [Problem("", message.removeprefix(_PROBLEMS))]


class Refused(RunError):
    """The run stopped before any change."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join([REFUSED, *(f"  {problem}" for problem in self.problems)]))

    @classmethod
    def because(cls, setting: str, message: str) -> "Refused":
        return cls([Problem(setting, message)])


class Waiting(RunError):
    """A person, or an upstream layer, must act before the next `up` can continue."""

    def __init__(self, reason: str, instruction: str) -> None:
        self.reason = reason
        self.instruction = instruction
        super().__init__(f"{WAITING} {instruction}")


class NotReady(RunError):
    """A readiness check has not passed yet. It is retried until its timeout."""
