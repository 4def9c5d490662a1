"""Defines the labels that users may put on a cluster or a namespace."""

import re
from typing import Annotated

from pydantic import AfterValidator

from ..settings import shaped

_WORD = r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_PREFIX = r"(?=[^/]{1,253}/)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*/"
# The provider never removes a label of Rancher's, and a namespace's `podSecurity` decides its level.
_RESERVED = r".*(cattle|rancher)\.io(/.*)?|pod-security\.kubernetes\.io/enforce|kubernetes\.io/metadata\.name"


def _not_reserved(key: str) -> str:
    if re.fullmatch(_RESERVED, key):
        raise ValueError(f"{key} is a label that Kubernetes, Rancher or ranchstack sets. Remove it.")
    return key


LabelKey = Annotated[
    str,
    shaped(rf"({_PREFIX})?{_WORD}", "a label's key. Give one such as tier or example.com/tier"),
    AfterValidator(_not_reserved),
]
LabelValue = Annotated[str, shaped(_WORD, "a label's value: 1 to 63 letters, digits and inner -, _ or .")]
Labels = dict[LabelKey, LabelValue]
