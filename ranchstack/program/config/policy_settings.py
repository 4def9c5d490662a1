"""The settings that exempt resources from a policy."""

from typing import Annotated

from pydantic import Field, field_validator

from ranchstack.components.effects import ROUTINE
from ranchstack.components.settings import Settings, name_hint
from ranchstack.policies.rules import RULES

_FEWEST_WORDS = 3


class PolicyExemption(Settings):
    """One rule that does not apply, and why."""

    rule: Annotated[str, ROUTINE] = Field(description="The rule's name, as a violation prints it.")
    resource: Annotated[str, ROUTINE] = Field(
        default="*", description="The resource's name, in which * stands for anything."
    )
    reason: Annotated[str, ROUTINE] = Field(description="Why this is acceptable, for whoever reads it next.")

    @field_validator("rule")
    @classmethod
    def _is_known(cls, rule: str) -> str:
        if rule not in (names := [known.name for known in RULES]):
            raise ValueError(f"there is no such rule. {name_hint(rule, names)}")
        return rule

    @field_validator("reason")
    @classmethod
    def _is_written_out(cls, reason: str) -> str:
        if len(reason.split()) < _FEWEST_WORDS:
            raise ValueError("write a sentence that says why this is acceptable.")
        return reason
