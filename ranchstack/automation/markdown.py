"""A report for a pull request or a job summary."""

import re

from .plan_text import NOT_APPLIED, one_line, printable, step_lines
from .report import LayerReport, Report, Step

# GitHub takes 65,536 characters in a comment. The table has what these three leave.
_MOST_PLAN_CHARACTERS = 36_000
_MOST_NOTE_CHARACTERS = 10_000
_MOST_PROBLEM_CHARACTERS = 8_000
_LONGEST_NOTE = 2000
_VERDICTS = {0: "done", 1: "failed", 2: "refused", 3: "needs attention"}


def to_markdown(report: Report) -> str:
    lines = [f"### `{report.operation}` of `{report.environment}`: {_VERDICTS[report.status]}", ""]
    lines += ["| Stack | Result | Changes | Attempts | Seconds |", "|---|---|---|--:|--:|"]
    lines += [
        f"| `{one.stack}` | {one.result} | {one.summary} | {one.attempts} | {one.seconds:.0f} |"
        for one in report.layers
    ]
    if plan := _plan(report.layers):
        lines += ["", fenced(plan, "diff")]
    notes = {layer.stack: text for layer in report.layers if (text := _notes(layer))}
    for stack, text in notes.items():
        lines += ["", f"`{stack}`:", "", fenced(_cut(text, min(_LONGEST_NOTE, _MOST_NOTE_CHARACTERS // len(notes))))]
    if report.backups:
        lines += ["", "Backups:", "", fenced(printable("\n".join(map(str, report.backups))))]
    if problems := printable("\n".join(map(str, report.all_problems))):
        lines += ["", "Refused:", "", fenced(_cut(problems, _MOST_PROBLEM_CHARACTERS))]
    return "\n".join(lines) + "\n"


def fenced(text: str, language: str = "text") -> str:
    """In a fence longer than any that `text` holds, so that it stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _plan(layers: list[LayerReport]) -> str:
    sections = [(str(layer.stack), layer.steps, layer.effects) for layer in layers]
    sections += [(f"{layer.stack}: {NOT_APPLIED}", layer.unapplied, []) for layer in layers]
    sections = [(heading, steps, effects) for heading, steps, effects in sections if steps or effects]
    every = [step for _, steps, _ in sections for step in steps]
    shown = _what_fits(every)
    lines = []
    for heading, steps, effects in sections:
        lines += [f"# {heading}", *(line for step in steps for line in shown.get(id(step), []))]
        lines += [f"  {one_line(effect)}" for effect in effects]
    if more := len(every) - len(shown):
        lines.append(f"# and {more} more, which --json lists")
    return "\n".join(lines)


def _what_fits(steps: list[Step]) -> dict[int, list[str]]:
    """Return the lines of each step that fits, by its id. Details give way before a step does, and creations first."""
    texts = {id(step): step_lines(step) for step in sorted(steps, key=_importance)}
    shown: dict[int, list[str]] = {}
    room = _MOST_PLAN_CHARACTERS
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
    kinds = {"Unhealthy": layer.troubles, "Warning": layer.warnings, "Kept": layer.kept}
    notes = [f"{kind}: {text}" for kind, texts in kinds.items() for text in texts]
    return printable("\n".join(filter(None, [layer.error, *notes])))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}\n(--json has the rest)"
