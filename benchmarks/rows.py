"""Prints each measurement with its profile as soon as it is taken, and each ratio beside its aim."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .measure import EngineRun, Measure

_MOST_MIB = 4096


def say(text: str) -> None:
    print(text, flush=True)


def shown(work: str, timing: Measure, *notes: str) -> Measure:
    """Print a measurement and where its time went, and return it."""
    say(f"{work}: {timing.seconds:.1f} s, {timing.peak_mib:.0f} MiB")
    servers = f"the sandbox's servers took {timing.server_seconds:.1f} s of processor time"
    say(f"    {'; '.join([*_profile(timing), servers, *notes])}")
    return timing


def table(*rows: str) -> None:
    say("\n".join(["", "| Work | Measured | Ratio | Aim |", "|---|---|---|---|", *rows, ""]))


def time_row(work: str, ours: Measure, other: Measure, aim: float) -> str:
    return _row(work, f"{ours.seconds:.1f} s ÷ {other.seconds:.1f} s", ours.seconds / other.seconds, aim)


def memory_row(work: str, ours: Measure, other: Measure, aim: float) -> str:
    return _row(work, f"{ours.peak_mib:.0f} MiB ÷ {other.peak_mib:.0f} MiB", ours.peak_mib / other.peak_mib, aim)


def peak_row(timings: Iterable[Measure]) -> str:
    peak = max(timing.peak_mib for timing in timings)
    return _row("Our highest peak ÷ 4 GiB", f"{peak:.0f} MiB ÷ {_MOST_MIB} MiB", peak / _MOST_MIB, 1)


def _row(work: str, measured: str, ratio: float, aim: float) -> str:
    return f"| {work} | {measured} | {ratio:.3g} | {aim:g}, {'met' if ratio <= aim else '**missed**'} |"


def _profile(timing: Measure) -> Iterator[str]:
    """Yield the engine's time by layer and operation. Runs overlap, so these may add up to more than the whole."""
    spent: dict[str, list[float]] = defaultdict(list)
    for run in timing.engine_runs:
        spent[f"{run.stack.split('.')[1]} {run.operation}"].append(run.ended - run.began)
    for name, times in spent.items():
        yield f"{name} {sum(times):.1f} s" + (f" in {len(times)} runs" if len(times) > 1 else "")
    if spent:
        yield f"outside the engine {timing.seconds - _covered(timing.engine_runs):.1f} s"


def _covered(runs: list[EngineRun]) -> float:
    """Return the seconds in which at least one of `runs` ran. They are in the order in which they began."""
    total = reached = 0.0
    for run in runs:
        total += max(run.ended - max(run.began, reached), 0)
        reached = max(reached, run.ended)
    return total
