"""Evaluates as much of IAM as a server's role needs. moto's evaluator treats a failed condition as a denial."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from ..documents import Document


def is_allowed(policies: Iterable[Document], action: str, resource: str, context: Mapping[str, str]) -> bool:
    effects = {
        statement["Effect"]
        for policy in policies
        for statement in _listed(policy["Statement"])
        if _names(statement, "Action", action)
        and _names(statement, "Resource", resource)
        and _condition_matches(statement, context)
    }
    return effects == {"Allow"}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _names(statement: Document, element: str, value: str) -> bool:
    patterns = statement.get(element) or statement[f"Not{element}"]
    return any(fnmatchcase(value, pattern) for pattern in _listed(patterns)) == (element in statement)


def _condition_matches(statement: Document, context: Mapping[str, str]) -> bool:
    """Evaluate a condition, treating every operator as `StringEquals`."""
    variables = {f"${{{key}}}": value for key, value in context.items()}
    return all(
        context.get(key) in [variables.get(one, one) for one in _listed(wanted)]
        for tests in statement.get("Condition", {}).values()
        for key, wanted in tests.items()
    )
