"""Refuses a downgrade that RKE2's servers would carry out, and the cluster would not survive."""

from collections.abc import Iterator, Sequence

from ranchstack.components.errors import Problem
from ranchstack.program.config.settings import EnvironmentSettings
from ranchstack.program.outputs import Outputs
from ranchstack.program.versions.table import dotted, minor_of

from ..outputs import KUBERNETES_VERSION
from .outputs import PLANNED_VERSION, SERVER_COUNT


def problems(settings: EnvironmentSettings, deployed: Outputs, nodes: Sequence[str]) -> Iterator[Problem]:
    """`nodes` are the versions that the servers report. After a restore they are older than the outputs say."""
    if not SERVER_COUNT.get(deployed):
        return
    last = PLANNED_VERSION.get(deployed) or KUBERNETES_VERSION.of(deployed)
    before, wanted = max(map(minor_of, nodes or [last])), minor_of(str(settings.versions.kubernetes))
    if wanted < before:
        found = f"a server runs {dotted(before)}" if nodes else f"no server answers, and one may run {dotted(before)}"
        fix = (
            f"Keep {dotted(before)}, or run `ranchstack backup restore` for `local` with a snapshot from "
            f"{dotted(wanted)}: its steps install the version in the settings."
        )
        yield Problem(
            "versions.kubernetes", f"{found}, and RKE2 cannot go back a minor in place, even with consent. {fix}"
        )
