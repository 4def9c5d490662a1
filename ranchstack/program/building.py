"""Builds one part of an environment."""

from pulumi import ComponentResource

from ranchstack.policies.rules.backups import GAP

from .backup_gaps import gaps_of
from .layers import LAYERS
from .stacks import Part
from .wiring import Wiring


async def build(wiring: Wiring, part: Part) -> None:
    for gap in gaps_of(wiring.environment.settings, part):
        # A policy pack refuses it, and the part's own resources wait for that verdict.
        await ComponentResource(GAP, gap.name, {"rule": gap.rule.name, "message": gap.message}).urn.future()
    await LAYERS[part.layer].build(wiring, part)
