"""A report for a pull request or a job summary."""

import re

from .plan_text import NOT_APPLIED, one_line, printable, rollout_lines, step_lines
from .report import LayerReport, Report, Step

# GitHub takes 65,536 characters in a comment. The steps get the space that the other sections leave.
_MOST_CHARACTERS = 64_000
_LONGEST_SECTION = 8000
_LONGEST_NOTE = 2000
_VERDICTS = {0: "done", 1: "failed", 2: "refused", 3: "needs attention"}


def to_markdown(report: Report) -> str:
    head = [f"### `{report.operation}` of `{report.environment}`: {_VERDICTS[report.status]}", ""]
    head += ["| Stack | Result | Changes | Attempts | Seconds |", "|---|---|---|--:|--:|"]
    head += [
        f"| `{one.stack}` | {one.result} | {one.summary} | {one.attempts} | {one.seconds:.0f} |"
        for one in report.layers
    ]
    tail = ["", _block("\n".join(order), _LONGEST_SECTION)] if (order := rollout_lines(report.rollout)) else []
    notes = {layer.stack: text for layer in report.layers if (text := _notes(layer))}
    for stack, text in notes.items():
        tail += ["", f"`{stack}`:", "", _block(text, min(_LONGEST_NOTE, _LONGEST_SECTION // len(notes)))]
    for heading, items in (("Backups:", report.backups), ("Refused:", report.all_problems)):
        tail += ["", heading, "", _block("\n".join(map(str, items)), _LONGEST_SECTION)] if items else []
    plan = _plan(report.layers, _MOST_CHARACTERS - _size([*head, *tail]))
    return "\n".join([*head, *(["", fenced(plan, "diff")] if plan else []), *tail]) + "\n"


def stopped(environment: str | None, reason: str) -> str:
    """Return the report of a command that stopped before any layer ran."""
    return f"### `{environment}`: stopped\n\n{_block(reason, _LONGEST_SECTION)}\n"


def fenced(text: str, language: str = "text") -> str:
    """Return `text` in a code fence that is longer than any fence inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _plan(layers: list[LayerReport], room: int) -> str:
    sections = [(f"# {layer.stack}", layer.steps, layer.effects) for layer in layers if layer.steps or layer.effects]
    sections += [(f"# {layer.stack}: {NOT_APPLIED}", layer.unapplied, []) for layer in layers if layer.unapplied]
    ends = [
        [_cut("\n".join(f"  {one_line(text)}" for text in effects), _LONGEST_SECTION // len(sections))]
        if effects
        else []
        for _, _, effects in sections
    ]
    every = [step for _, steps, _ in sections for step in steps]
    shown = _what_fits(every, room - _size([heading for heading, _, _ in sections]) - sum(map(_size, ends)))
    lines = []
    for (heading, steps, _), end in zip(sections, ends, strict=True):
        in_order = sorted(steps, key=lambda step: step.name)
        lines += [heading, *(line for step in in_order for line in shown.get(id(step), [])), *end]
    if more := len(every) - len(shown):
        lines.append(f"# and {more} more, which --json lists")
    return "\n".join(lines)


def _what_fits(steps: list[Step], room: int) -> dict[int, list[str]]:
    """Return the lines of each step that fits, by its id. Details are dropped before steps, and creations first."""
    texts = {id(step): step_lines(step) for step in sorted(steps, key=_importance)}
    shown: dict[int, list[str]] = {}
    cut = "    (--json has the details)"
    for key, lines in texts.items():
        short = [lines[0], cut] if lines[1:] else lines
        if _size(short) > room:
            break
        shown[key], room = short, room - _size(short)
    for key, short in shown.items():
        if (growth := _size(texts[key]) - _size(short)) <= room:
            shown[key], room = texts[key], room - growth
    return shown


def _importance(step: Step) -> tuple[bool, bool, bool]:
    return not step.needs, step.operation not in ("delete", "replace"), step.operation == "create"


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _notes(layer: LayerReport) -> str:
    kinds = {"Health": layer.troubles, "Warning": layer.warnings, "Kept": layer.kept}
    notes = [f"{kind}: {text}" for kind, texts in kinds.items() for text in texts]
    return "\n".join(filter(None, [None if layer.problems else layer.error, *notes]))


def _block(text: str, length: int) -> str:
    return fenced(_cut(printable(text), length))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}\n(--json has the rest)"
