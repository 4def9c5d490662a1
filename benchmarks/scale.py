"""`python -m benchmarks.scale [clusters COUNT... | flux COUNT PARALLEL...]`: time and memory with many clusters."""

import sys

from .measure import Measure
from .ours import in_a_sandbox

_BELOW = {"backups", "cluster", "rancher"}


def _row(*cells: object, timings: list[Measure]) -> None:
    times = (f"{timing.seconds:.0f} s" for timing in timings)
    peak = f"{max(timing.peak_mib for timing in timings):.0f} MiB"
    print(f"| {' | '.join([*map(str, cells), *times, peak])} |", flush=True)


def clusters(*counts: int) -> None:
    """Each with its IAM user and key, snapshots, binding and server token. The layers below are there already."""
    print("| Clusters | `check` | `up` that adds them | `up`, nothing changed | `up`, one changed | `drift` | Peak |")
    print("|---|---|---|---|---|---|---|")
    for count in counts:
        with in_a_sandbox() as ours:
            cluster = ours.config.pop("ranchstack:downstream")["apps"]
            del ours.config["ranchstack:gitops"]
            ours.up(changing=_BELOW)
            many = ours.config["ranchstack:downstream"] = {f"c{number}": dict(cluster) for number in range(count)}
            timings = [ours.run("check"), ours.up(changing={"backups", "downstream"}), ours.up(changing=set())]
            many["c0"]["description"] = "Changed"
            _row(count, timings=[*timings, ours.up(changing={"downstream"}), ours.run("drift")])


def flux(count: int, *parallels: int) -> None:
    """A stack for each cluster, and in the sandbox an API server too."""
    print("| Clusters with Flux | Work | `--parallel` | Time | Peak |\n|---|---|---|---|---|")
    with in_a_sandbox() as ours:
        cluster, gitops = ours.config["ranchstack:downstream"]["apps"], ours.config.pop("ranchstack:gitops")["apps"]
        names = [f"c{number}" for number in range(count)]
        ours.config["ranchstack:downstream"] = dict.fromkeys(names, cluster)
        ours.up(changing={*_BELOW, "downstream"})
        ours.config["ranchstack:gitops"] = dict.fromkeys(names, gitops)
        _row(count, "Install it on all", 4, timings=[ours.up(changing={"gitops"})])
        _row(count, "`up`, nothing changed", 4, timings=[ours.up(changing=set())])
        for parallel in parallels:
            _row(
                count, "`preview --force`", parallel, timings=[ours.run("preview", "--force", f"--parallel={parallel}")]
            )
        ours.config["ranchstack:gitops"]["c0"] = {"flux": gitops["flux"] | {"interval": "2m"}}
        _row(count, "`up`, one changed", 4, timings=[ours.up(changing={"gitops"})])


if __name__ == "__main__":
    if sys.argv[1:]:
        {"clusters": clusters, "flux": flux}[sys.argv[1]](*map(int, sys.argv[2:]))  # type: ignore[operator]
    else:
        clusters(10, 100)
        print()
        flux(20, 1, 4)
