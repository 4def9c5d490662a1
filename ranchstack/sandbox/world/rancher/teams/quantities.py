"""Parses, adds and compares Kubernetes quantities, such as `500m` and `16Gi`."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction

Limit = dict[str, str]
"""A limit maps resources to quantities."""

_BINARY = {f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}


def parse(quantity: str) -> Fraction:
    parts = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2}$)?)([A-Za-z]*)", str(quantity))
    if not parts or parts[2] not in _BINARY | _DECIMAL:
        raise ValueError(f'"{quantity}" is not a quantity')
    return Fraction(parts[1]) * (_BINARY | _DECIMAL)[parts[2]]


def total(limits: Iterable[Mapping[str, str]]) -> Limit:
    """Add limits up. Each sum has the canonical form, in the kind of unit that its first term has."""
    terms: dict[str, list[str]] = {}
    for limit in limits:
        for resource, quantity in limit.items():
            terms.setdefault(resource, []).append(quantity)
    return {name: _canonical(sum(map(parse, texts), Fraction()), texts[0]) for name, texts in terms.items()}


def excess(wanted: Mapping[str, str], allowed: Mapping[str, str]) -> Limit:
    """Return the entries of `wanted` that are negative or more than is allowed."""
    return {name: text for name, text in wanted.items() if not 0 <= parse(text) <= parse(allowed.get(name, text))}


def _canonical(amount: Fraction, like: str) -> str:
    units = [*(reversed(_BINARY.items()) if str(like).endswith("i") else ()), *reversed(_DECIMAL.items())]
    return next((f"{amount / unit}{suffix}" for suffix, unit in units if amount and amount % unit == 0), "0")
