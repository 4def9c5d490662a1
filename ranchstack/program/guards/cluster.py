"""What RKE2's servers would obey, and the management cluster would not survive."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ranchstack.components.errors import Problem

from ..settings import EnvironmentSettings
from ..versions.table import dotted, minor_of


def problems(settings: EnvironmentSettings, deployed: Mapping[str, Any], nodes: Sequence[str]) -> Iterator[Problem]:
    """`nodes` are the versions that the servers report. After a restore they are older than the outputs say."""
    if settings.cluster is None or settings.cluster.kind != "rke2" or not deployed.get("serverCount"):
        return
    last = deployed.get("plannedKubernetesVersion", deployed["kubernetesVersion"])
    before, wanted = max(map(minor_of, nodes or [last])), minor_of(str(settings.versions.kubernetes))
    if wanted < before:
        found = f"a server runs {dotted(before)}" if nodes else f"no server answers, and one may run {dotted(before)}"
        cure = (
            f"Keep {dotted(before)}, or run `ranchstack backup restore` for `local` with a snapshot from "
            f"{dotted(wanted)}: its steps install the version in the settings."
        )
        yield Problem(
            "versions.kubernetes", f"{found}, and RKE2 cannot go back a minor in place, even with consent. {cure}"
        )
