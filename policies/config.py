"""Builds the configuration of the policy pack."""

from collections.abc import Mapping
from typing import Any

EXEMPT = "exempt"


def pack_config(exempt: Mapping[str, list[str]], *, advisory: bool) -> dict[str, Any]:
    """Return the content of `--policy-pack-config`. `exempt` maps each rule to patterns of resource names."""
    level = "advisory" if advisory else "mandatory"
    return {"all": level, **{rule: {"enforcementLevel": level, EXEMPT: names} for rule, names in exempt.items()}}
