"""`python -m benchmarks.scale` measures time and memory with many downstream clusters."""

from copy import deepcopy
from typing import Any

from .measure import Measure
from .ours import Ours, in_a_sandbox

_COUNTS = (10, 100)
DOWNSTREAM, GITOPS = "ranchstack:downstream", "ranchstack:gitops"
HEADING = "| Clusters | Work | Time | Peak |\n|---|---|---|---|"


def row(count: int, work: str, timing: Measure) -> None:
    print(f"| {count} | {work} | {timing.seconds:.0f} s | {timing.peak_mib:.0f} MiB |", flush=True)


def copies(settings: dict[str, Any], count: int) -> dict[str, Any]:
    return {f"c{number}": deepcopy(settings) for number in range(count)}


def clusters(ours: Ours, cluster: dict[str, Any], count: int) -> None:
    """Time `count` new clusters, each with its IAM user and key, snapshots, binding and server token."""
    if ours.config.pop(DOWNSTREAM, None):
        ours.up(changing={"backups", "downstream"})
    ours.config[DOWNSTREAM] = copies(cluster, count)
    row(count, "`check`", ours.run("check"))
    row(count, "`up` that adds them all", ours.up(changing={"backups", "downstream"}))
    row(count, "`up`, nothing changed", ours.up(changing=set()))
    ours.config[DOWNSTREAM]["c0"]["description"] = "Changed"
    row(count, "`up`, one changed", ours.up(changing={"downstream"}))
    row(count, "`drift`", ours.run("drift"))


def main() -> None:
    with in_a_sandbox() as ours:
        cluster = ours.config.pop(DOWNSTREAM)["apps"]
        del ours.config[GITOPS]
        ours.up(changing={"backups", "cluster", "rancher"})
        print(HEADING)
        for count in _COUNTS:
            clusters(ours, cluster, count)


if __name__ == "__main__":
    main()
