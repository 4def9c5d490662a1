"""`python -m benchmarks.fleet [SOME MANY]` times clusters that all have Flux, and so a stack and an API server each."""

import sys

from .measure import Measure
from .ours import SAMPLE_CLUSTER, Ours, in_a_sandbox
from .rows import peak_row, table, time_row
from .terragrunt import Terragrunt


def _unchanged_with(ours: Ours, count: int) -> Measure:
    ours.set_clusters(count, flux=True)
    ours.set_up(f"Flux on {count}")
    return ours.up_unchanged(f"Flux on {count}: `up`, nothing changed")


def main(some: int = 25, many: int = 48) -> None:
    with in_a_sandbox() as ours:
        on_one, on_some = _unchanged_with(ours, 1), _unchanged_with(ours, some)
        ours.settings["downstream"][SAMPLE_CLUSTER]["description"] = "Changed"
        changed = ours.up(f"Flux on {some}: `up`, one cluster changed", {"downstream"})
        on_many = _unchanged_with(ours, many)
    table(time_row(f"Nothing changed, Flux on {many} clusters ÷ on 1", on_many, on_one, 3), peak_row(ours.timings))

    # It gets a sandbox of its own, so that as many API servers run beside it as ran beside us.
    with in_a_sandbox() as empty:
        peer = Terragrunt(empty.project / "peer", empty.environ(), clusters=some)
        peer.apply(f"set-up of Flux on {some}")
        its_unchanged = peer.apply("nothing changed")
        peer.describe(SAMPLE_CLUSTER, "Changed")
        its_changed = peer.apply("one cluster changed")
    table(
        time_row(f"{some} clusters and Flux, nothing changed ÷ Terragrunt", on_some, its_unchanged, 0.05),
        time_row(f"{some} clusters and Flux, one cluster changed ÷ Terragrunt", changed, its_changed, 0.2),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
