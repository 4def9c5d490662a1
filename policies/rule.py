"""Defines a policy rule, and the decorators that turn a function into one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .record import Record

Check = Callable[[Record], Iterator[str]]
CheckAmong = Callable[[Record, Sequence[Record]], Iterator[str]]


@dataclass(frozen=True)
class Rule:
    name: str
    description: str
    types: tuple[str, ...]
    """The type tokens that it checks, or patterns for them."""
    check: CheckAmong
    needs_stack: bool
    """Whether the rule looks at other resources, and so can run only once all are known."""

    def applies_to(self, type_: str) -> bool:
        return any(fnmatchcase(type_, pattern) for pattern in self.types)

    def violations(self, resources: Sequence[Record], exempt: Sequence[str] = ()) -> list[tuple[Record, str]]:
        """Return each violation with its resource. `exempt` has patterns for the names to skip."""
        checked = (one for one in resources if self.applies_to(one.type))
        return [
            (resource, message)
            for resource in checked
            if not any(fnmatchcase(resource.name, pattern) for pattern in exempt)
            for message in self.check(resource, resources)
        ]


def rule(*types: str) -> Callable[[Check], Rule]:
    """Turn a function that yields the problems of one resource into a rule."""
    return lambda check: Rule(_name(check), str(check.__doc__), types, lambda one, _: check(one), needs_stack=False)


def stack_rule(*types: str) -> Callable[[CheckAmong], Rule]:
    return lambda check: Rule(_name(check), str(check.__doc__), types, check, needs_stack=True)


def _name(check: Callable[..., object]) -> str:
    return check.__name__.replace("_", "-")
