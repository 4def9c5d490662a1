"""`python -m benchmarks.flux [CLUSTERS]` times Flux on many clusters, each with a stack and an API server."""

import sys

import psutil

from .ours import in_a_sandbox, say
from .scale import DOWNSTREAM, GITOPS, HEADING, copies, row


def main(count: int = 24) -> None:
    with in_a_sandbox() as ours:
        gitops = ours.config.pop(GITOPS)["apps"]
        ours.config[DOWNSTREAM] = copies(ours.config[DOWNSTREAM]["apps"], count)
        ours.up(changing={"backups", "cluster", "rancher", "downstream"})
        print(HEADING)
        ours.config[GITOPS] = copies(gitops, count)
        row(count, "`up` that adds Flux to all, `--parallel 4`", ours.up("--parallel=4", changing={"gitops"}))
        busy, used = psutil.cpu_percent(interval=10), psutil.virtual_memory().used / 2**30
        say(f"At rest, the machine is {busy:.0f}% busy and uses {used:.1f} GiB.")
        row(count, "`up`, nothing changed", ours.up(changing=set()))
        ours.config[GITOPS]["c0"]["flux"]["interval"] = "2m"
        row(count, "`up`, one changed", ours.up(changing={"gitops"}))
        some = [f"--layer=gitops.{name}" for name in list(ours.config[GITOPS])[:8]]
        for parallel in (1, 4):
            timing = ours.run("preview", "--force", *some, f"--parallel={parallel}")
            row(count, f"`preview --force` of {len(some)}, `--parallel {parallel}`", timing)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
