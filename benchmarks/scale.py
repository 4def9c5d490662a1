"""`python -m benchmarks.scale [CLUSTERS_WITH_FLUX]`: time and memory with many downstream clusters."""

import sys
from copy import deepcopy
from typing import Any

from .measure import Measure
from .ours import Ours, in_a_sandbox

_COUNTS = (10, 100)
_DOWNSTREAM, _GITOPS = "ranchstack:downstream", "ranchstack:gitops"


def _row(count: int, work: str, timing: Measure) -> None:
    print(f"| {count} | {work} | {timing.seconds:.0f} s | {timing.peak_mib:.0f} MiB |", flush=True)


def _copies(settings: dict[str, Any], count: int) -> dict[str, Any]:
    return {f"c{number}": deepcopy(settings) for number in range(count)}


def clusters(ours: Ours, cluster: dict[str, Any], count: int) -> None:
    """From none, each with its IAM user and key, snapshots, binding and server token."""
    if ours.config.pop(_DOWNSTREAM, None):
        ours.up(changing={"backups", "downstream"})
    ours.config[_DOWNSTREAM] = _copies(cluster, count)
    _row(count, "`check`", ours.run("check"))
    _row(count, "`up` that adds them all", ours.up(changing={"backups", "downstream"}))
    _row(count, "`up`, nothing changed", ours.up(changing=set()))
    ours.config[_DOWNSTREAM]["c0"]["description"] = "Changed"
    _row(count, "`up`, one changed", ours.up(changing={"downstream"}))
    _row(count, "`drift`", ours.run("drift"))


def flux(ours: Ours, gitops: dict[str, Any], count: int) -> None:
    """A stack for each cluster, and in the sandbox an API server too."""
    ours.config[_GITOPS] = _copies(gitops, count)
    _row(count, "`up` that adds Flux to them, `--parallel 4`", ours.up("--parallel=4", changing={"gitops"}))
    _row(count, "`up`, nothing changed", ours.up(changing=set()))
    for parallel in (1, 4):
        timing = ours.run("preview", "--force", "--layer=gitops", f"--parallel={parallel}")
        _row(count, f"`preview --force` of Flux, `--parallel {parallel}`", timing)


def main(with_flux: int = 12) -> None:
    with in_a_sandbox() as ours:
        cluster, gitops = ours.config.pop(_DOWNSTREAM)["apps"], ours.config.pop(_GITOPS)["apps"]
        ours.up(changing={"backups", "cluster", "rancher"})
        print("| Clusters | Work | Time | Peak |\n|---|---|---|---|")
        for count in _COUNTS:
            clusters(ours, cluster, count)
        flux(ours, gitops, with_flux)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
