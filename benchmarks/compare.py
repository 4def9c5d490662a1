"""`python -m benchmarks.compare` times ranchstack and then Terragrunt on the small environment, in one sandbox."""

from .ours import EVERY_LAYER, SAMPLE_CLUSTER, in_a_sandbox
from .rows import memory_row, peak_row, table, time_row
from .terragrunt import Terragrunt

FIRST, UNCHANGED, FLUX = "First `up`", "`up`, nothing changed", "`up`, one Flux setting changed"


def main() -> None:
    with in_a_sandbox() as ours:
        flux = ours.settings["gitops"][SAMPLE_CLUSTER]["flux"]
        flux["interval"] = "5m"
        first, unchanged = ours.up(FIRST, EVERY_LAYER), ours.up_unchanged(UNCHANGED)
        flux["interval"] = "2m"
        changed = ours.up(FLUX, {"gitops"})
        drift, check, destroy = (ours.run(f"`{command}`", command) for command in ("drift", "check", "destroy"))

        peer = Terragrunt(ours.project / "peer", ours.environ(), clusters=1)
        its_first, its_unchanged = peer.apply("first apply"), peer.apply("nothing changed")
        peer.environ["TF_VAR_flux_interval"] = "2m"
        its_changed = peer.apply("one Flux setting changed")
        plan = peer.run("plan", "plan", "-detailed-exitcode")  # which fails if anything is left to change
        peer.forget_what_we_keep()
        its_destroy = peer.run("destroy", "destroy")
    table(
        time_row(f"{FIRST} ÷ Terragrunt", first, its_first, 0.9),
        time_row(f"{UNCHANGED} ÷ Terragrunt", unchanged, its_unchanged, 0.2),
        time_row(f"{FLUX} ÷ Terragrunt", changed, its_changed, 0.35),
        time_row("`drift` ÷ its plan", drift, plan, 1),
        memory_row("Peak of `drift` ÷ its plan's", drift, plan, 1),
        time_row("`check` ÷ its plan", check, plan, 0.2),
        time_row("`destroy` ÷ Terragrunt", destroy, its_destroy, 1),
        peak_row(ours.timings),
    )


if __name__ == "__main__":
    main()
