"""A plan's steps as lines of plain text, which the terminal and Markdown share."""

import json
import shlex
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from .report import Diff, Step, TurnReport

NOT_APPLIED = "planned, and not applied"
_SIGNS = {"create": "+", "import": "+", "delete": "-", "replace": "-/+", "forget": "="}
_NOTES = {"import": "imported", "replace": "replaced", "forget": "kept, and no longer managed"}
_OFFLINE = "from the offline graph"
_NOT_SET = "(not set)"
_WIDEST_PATH = 56
_LONGEST_VALUE = 120
_CONTEXT = 20
_MOST_DIFFS = 50


def step_lines(step: Step) -> list[str]:
    """Return the step's own line, then one for each diff and each effect."""
    notes = [
        _NOTES.get(step.operation),
        _OFFLINE if step.offline else None,
        step.needs and f"needs --allow {shlex.quote(step.needs)}",
    ]
    first = f"{_SIGNS.get(step.operation, '~')} {step.label}".ljust(45) + "   " + "; ".join(filter(None, notes))
    diffs = step.diffs[:_MOST_DIFFS]
    width = min(max((len(diff.path) for diff in diffs), default=0), _WIDEST_PATH)
    details = [f"{_cut(diff.path, 0, 2 * _LONGEST_VALUE).ljust(width)}   {_change(diff)}" for diff in diffs]
    if more := len(step.diffs) - len(diffs):
        details.append(f"and {more} more, which --json lists")
    return [one_line(first.rstrip()), *(f"    {one_line(line)}" for line in [*details, *step.effects])]


def rollout_lines(turns: Sequence[TurnReport]) -> list[str]:
    """Return the order of each layer's rollout, and after `up` where it stands. One cluster alone has no order."""
    lines = []
    for layer, of_layer in groupby(turns, lambda turn: turn.layer):
        own = list(of_layer)
        if len(own) == len(own[0].clusters) == 1 and own[0].result != "not started":
            continue
        lines.append(f"Rollout of {layer}, one line at a time:")
        for turn in own:
            result = "" if turn.result == "planned" else f" ({turn.result})"
            lines.append(f"  wave {turn.wave}: {', '.join(turn.clusters)}{result}")
    return lines


def one_line(text: str) -> str:
    """Return `text` with line ends and control characters escaped, so that it cannot pass for more of the plan."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def printable(text: str) -> str:
    """Return `text` with its lines and tabs, and with every other control character escaped."""
    return "\n".join("\t".join(map(one_line, line.split("\t"))) for line in text.replace("\r\n", "\n").split("\n"))


def _change(diff: Diff) -> str:
    old, new = _shown(diff.old), _shown(diff.new)
    if old == new and diff.old != diff.new:  # such as 1 and "1"
        old, new = json.dumps(diff.old), json.dumps(diff.new)
    # Long values are cut around their first difference, or both might read the same.
    shared = next(
        (index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )
    start = max(shared - _CONTEXT, 0) if max(len(old), len(new)) > _LONGEST_VALUE else 0
    return f"{_cut(old, start, _LONGEST_VALUE)} -> {_cut(new, start, _LONGEST_VALUE)}"


def _shown(value: Any) -> str:
    if value is None:
        return _NOT_SET
    if isinstance(value, str) and value and value == value.strip():
        return value
    return json.dumps(value, ensure_ascii=False)


def _cut(text: str, start: int, length: int) -> str:
    return ("..." if start else "") + text[start : start + length] + ("..." if len(text) > start + length else "")
