"""Resolves an unquoted YAML scalar as Pulumi and Helm do, and detects when its author may have meant otherwise."""

import math
import re
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Any

# Numbers reach a provider as doubles, which cannot represent a larger integer exactly.
_LARGEST = 2**53
_CONSTANTS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None}.items()
    for spelling in (word, word.title(), word.upper())
} | {"~": None}
_SWITCHES = {
    spelling for word in ("y", "n", "yes", "no", "on", "off") for spelling in (word, word.title(), word.upper())
}
# The exponent is in the form that Pulumi gives a very large or small number when it rewrites a file.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9]|-?[1-9](\.\d*[1-9])?e[+-]\d\d\d?", re.ASCII)
_DECIMAL = re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_OTHER_BASE = re.compile(r"[-+]?0(x[0-9a-f]+|o[0-7]+|b[01]+)", re.IGNORECASE)
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TIME = r"\d\d?:\d\d?:\d\d?([.,]\d+)?"
_DATE = re.compile(rf"\d{{4}}-\d\d?-\d\d?([Tt]{_TIME}(Z|[+-]\d\d:\d\d)| +{_TIME})?", re.ASCII)


class Ambiguity(Enum):
    """Why a scalar is ambiguous. No message quotes it, because it may be a secret."""

    NUMBER = (
        "is read as a number, and not as it is written: 030 becomes 24, 1e3 becomes 1000, 1.10 becomes 1.1, and a "
        "long number is rounded. Put it in quotes if it is text, or write the number in plain decimal digits."
    )
    DATE = "is read as a time, and becomes text such as 2026-01-15 00:00:00 +0000 UTC. Put it in quotes."
    SWITCH = (
        "is a word such as no or off, which is a boolean in a Helm values file but text here, and a chart takes any "
        "text for true. Write true or false. Put it in quotes if it is text."
    )
    EMPTY = "has no value. Indent its value under it, write {} for a section's defaults, or remove the key."
    SPACE = "has a no-break space after a colon, so its key and value are read as one text. Type a plain space."
    KEY = "is a key that is not read as the text that is written. Put it in quotes."


def resolve(text: str) -> tuple[Any, Ambiguity | None]:
    """Return the value of an unquoted scalar. An ambiguous one stays text, and comes with the reason."""
    if not text:
        return None, Ambiguity.EMPTY
    if text in _CONSTANTS:
        return _CONSTANTS[text], None
    if text in _SWITCHES:
        return text, Ambiguity.SWITCH
    if ":\N{NO-BREAK SPACE}" in text:
        return text, Ambiguity.SPACE
    if text[0] not in "+-.0123456789":
        return text, None
    if (
        _PLAIN_NUMBER.fullmatch(text)
        and abs(number := float(text)) <= _LARGEST
        and Decimal(str(number)) == Decimal(text)
    ):
        return int(number) if number.is_integer() else number, None
    return text, Ambiguity.DATE if _is_date(text) else Ambiguity.NUMBER if _is_number(text) else None


def _is_number(text: str) -> bool:
    """Return whether Go reads the text as a number. What is too large stays text, such as the commit 12e4567."""
    # After a leading point, Go takes an underscore only between digits.
    digits = re.sub(r"(?<=\d)_(?=\d)" if text[0] == "." else "_", "", text)
    if _OTHER_BASE.fullmatch(digits):
        return -(2**63) <= int(digits, 0) < 2**64
    return math.isfinite(float(digits)) if _DECIMAL.fullmatch(digits) else bool(_NOT_FINITE.fullmatch(text))


def _is_date(text: str) -> bool:
    if not _DATE.fullmatch(text):
        return False
    year, month, day, hour, minute, second = map(int, [*re.findall(r"\d+", text), "0", "0", "0"][:6])
    try:
        datetime(year or 2000, month, day, hour, minute, second)  # Go has a year 0, and it is a leap year
    except ValueError:
        return False
    return True
