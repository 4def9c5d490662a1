"""A module for each layer, which turns its settings into components and publishes the result."""

from importlib import import_module

from pulumi import ComponentResource

from ranchstack.policies.rules.backups import GAP

from ..backup_gaps import gaps_of
from ..layers import Part
from ..wiring import Wiring


async def build(wiring: Wiring, part: Part) -> None:
    for gap in gaps_of(wiring.environment.settings, part):
        # A policy pack refuses it, and the part's own resources wait for that verdict.
        await ComponentResource(GAP, gap.name, {"rule": gap.rule.name, "message": gap.message}).urn.future()
    # Imported here, so that a stack loads only the SDKs that its own layers use.
    await import_module(f"{__name__}.{part.layer}").build(wiring, part)
