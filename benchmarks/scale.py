"""`python -m benchmarks.scale [FEW MANY]` times adding clusters to a Rancher that has none, and changing one."""

import sys

from .measure import Measure
from .ours import SAMPLE_CLUSTER, Ours, in_a_sandbox
from .rows import peak_row, table, time_row


def _added_and_changed(ours: Ours, count: int) -> tuple[Measure, Measure]:
    """Time `count` new clusters, each with its IAM user and key, snapshots, binding and tokens."""
    ours.set_clusters(0, flux=False)
    ours.set_up("Rancher with no cluster")
    ours.set_clusters(count, flux=False)
    ours.run(f"{count} clusters: `check`", "check")
    added = ours.up(f"{count} clusters: `up` that adds them all", {"backups", "downstream"})
    ours.up_unchanged(f"{count} clusters: `up`, nothing changed")
    ours.settings["downstream"][SAMPLE_CLUSTER]["description"] = "Changed"
    return added, ours.up(f"{count} clusters: `up`, one changed", {"downstream"})


def main(few: int = 10, many: int = 100) -> None:
    with in_a_sandbox() as ours:
        few_added, one_of_few = _added_and_changed(ours, few)
        many_added, one_of_many = _added_and_changed(ours, many)
        ours.run(f"{many} clusters: `drift`", "drift")
    table(
        time_row(f"Adding {many} clusters ÷ adding {few}", many_added, few_added, 8),
        time_row(f"One cluster changed, of {many} ÷ of {few}", one_of_many, one_of_few, 1.5),
        peak_row(ours.timings),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
