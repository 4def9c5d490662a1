"""Defines the settings that every chart accepts."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pulumi import Output
from pydantic import AfterValidator, Field, field_validator

from ..effects import UPGRADES_RELEASE
from ..settings import Settings
from .values import Values, merge, normalise


def _repository(url: str) -> str:
    if not re.fullmatch(r"(https|oci)://[^\s/@]+(/\S*)?", url.strip()):
        raise ValueError("give an https:// repository or an oci:// registry path, without a login or the chart's name.")
    return url.strip().rstrip("/")


class ChartSettings(Settings):
    """Where a chart comes from, and your values for it. Secret ones go in the secret `secretValues`."""

    # Dotted paths of the values that the chart wants as numbers, and as text.
    integers: ClassVar[tuple[str, ...]] = ()
    strings: ClassVar[tuple[str, ...]] = ()

    repository: Annotated[Annotated[str, AfterValidator(_repository)] | None, UPGRADES_RELEASE] = Field(
        default=None, description="An https:// or oci:// chart repository to use instead of the upstream one."
    )
    values: Annotated[dict[str, Any], UPGRADES_RELEASE] = Field(
        default_factory=dict, description="Your own chart values, nested or with dotted keys."
    )

    @field_validator("values")
    @classmethod
    def _typed(cls, values: dict[str, Any]) -> Values:
        return normalise(values, integers=cls.integers, strings=cls.strings)

    def over(self, ours: Mapping[str, Any], secret_values: Mapping[str, Any] | None = None) -> Values:
        """Merge `ours`, then the user's values, then the secret ones."""
        return merge(merge(ours, self.values), self.concealed(secret_values))

    @classmethod
    def concealed(cls, secret_values: Mapping[str, Any] | None) -> Values:
        """Mark each leaf as a secret of its own, so that a preview still shows the values around it."""

        def conceal(value: Any) -> Any:
            return (
                {key: conceal(item) for key, item in value.items()} if isinstance(value, dict) else Output.secret(value)
            )

        return dict(conceal(cls._typed(dict(secret_values or {}))))
