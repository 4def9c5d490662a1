"""`python -m benchmarks.compare [ROUNDS]` times ranchstack and Terragrunt alternately, in one sandbox."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .measure import Measure
from .ours import Ours, in_a_sandbox, say
from .terragrunt import Terragrunt

FIRST, UNCHANGED, FLUX = "First `up`", "`up`, nothing changed", "`up`, one Flux setting changed"
DRIFT, CHECK, DESTROY = "`drift`, against its plan", "`check`, against its plan", "`destroy`"
AIMS = {FIRST: 1.0, UNCHANGED: 0.2, FLUX: 0.5, DRIFT: 1.0, CHECK: 0.2, DESTROY: 1.0}

Timings = Iterator[tuple[str, Measure]]


def our_round(ours: Ours) -> Timings:
    flux = ours.config["ranchstack:gitops"]["apps"]["flux"]
    flux["interval"] = "5m"
    yield FIRST, ours.up(changing={"backups", "cluster", "rancher", "downstream", "gitops"})
    yield UNCHANGED, ours.up(changing=set())
    flux["interval"] = "2m"
    yield FLUX, ours.up(changing={"gitops"})
    yield DRIFT, ours.run("drift")
    yield CHECK, ours.run("check")
    yield DESTROY, ours.run("destroy")


def their_round(peer: Terragrunt) -> Timings:
    peer.environ["TF_VAR_flux_interval"] = "5m"
    yield FIRST, peer.run("apply")
    yield UNCHANGED, peer.run("apply")
    peer.environ["TF_VAR_flux_interval"] = "2m"
    yield FLUX, peer.run("apply")
    plan = peer.run("plan", "-detailed-exitcode")  # which fails if anything is left to change
    yield from ((DRIFT, plan), (CHECK, plan))
    peer.forget_what_we_keep()
    yield DESTROY, peer.run("destroy")


def main(rounds: int = 3) -> None:
    taken: dict[tuple[str, str], list[Measure]] = defaultdict(list)
    with in_a_sandbox() as ours, tempfile.TemporaryDirectory(prefix="ranchstack-peer-") as folder:
        peer = Terragrunt(Path(folder), ours.environ())
        for number in range(1, rounds + 1):
            for side, timings in (("ranchstack", our_round(ours)), ("Terragrunt", their_round(peer))):
                for work, timing in timings:
                    say(f"Round {number}, {side}: {work}: {timing.seconds:.1f} s, {timing.peak_mib:.0f} MiB")
                    taken[work, side].append(timing)

    print("| Work | ranchstack | Terragrunt | Ratio | Aim | Our peak | Its peak |\n|---|---|---|---|---|---|---|")
    for work, aim in AIMS.items():
        both = taken[work, "ranchstack"], taken[work, "Terragrunt"]
        we, they = (median(timing.seconds for timing in timings) for timings in both)
        peaks = " | ".join(f"{max(timing.peak_mib for timing in timings):.0f} MiB" for timings in both)
        verdict = "met" if we / they <= aim else "**missed**"
        print(f"| {work} | {we:.1f} s | {they:.1f} s | {we / they:.2f} | {aim}, {verdict} | {peaks} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
