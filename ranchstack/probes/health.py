"""Whether each layer works now. Every `up` imports this module, so the checks and their clients load on first use."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from ranchstack.components.errors import NotReady
from ranchstack.components.rancher import https
from ranchstack.program.health.symptoms import Subject, Symptom
from ranchstack.program.outputs import Outputs

from .calls import probe

CHECKS = "ranchstack.program.health.runner"
"""The module to preload for `symptoms`."""


@probe("checking the layers' health")
async def symptoms(environment: str, outputs: Outputs, subjects: Sequence[Subject]) -> list[list[Symptom]]:
    """Return what is wrong with each of `subjects`."""
    from ranchstack.program.health.runner import run_checks

    return await run_checks(environment, outputs, subjects)


@probe("asking whether Rancher answers")
async def rancher_answers(url: str, ca: str) -> bool:
    try:
        return (await https.get(urlsplit(url).netloc, "/ping", ca=ca)).text.strip() == "pong"
    except NotReady:
        return False
