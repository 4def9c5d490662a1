"""What changing a setting does to a deployed environment. Each setting declares it beside its type."""

from enum import StrEnum


class Effect(StrEnum):
    ROUTINE = "routine"
    RESTART = "restart"
    CONSENT = "consent"
    """It needs consent in a protected environment."""
    FIXED = "fixed"
    """It is refused in any environment."""
