"""Serves the rules as a CrossGuard pack."""

import io
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pulumi_policy as crossguard
from pulumi_policy.proxy import UnknownValueError

from .config import EXEMPT
from .record import UNKNOWN, Record
from .rule import Rule
from .rules import RULES

_CONFIG = crossguard.PolicyConfigSchema(properties={EXEMPT: {"type": "array", "items": {"type": "string"}}})


def serve() -> None:
    # The SDK prints its port without flushing. A newer engine may start us buffered, and would wait indefinitely.
    sys.stdout = io.TextIOWrapper(io.FileIO(sys.stdout.fileno(), "w", closefd=False), write_through=True)
    crossguard.PolicyPack("ranchstack", list(map(_policy, RULES)), crossguard.EnforcementLevel.MANDATORY)


def _policy(rule: Rule) -> crossguard.Policy:
    kind = crossguard.StackValidationPolicy if rule.needs_stack else crossguard.ResourceValidationPolicy
    return kind(rule.name, rule.description, partial(_validate, rule), config_schema=_CONFIG)


def _validate(rule: Rule, args: Any, report: crossguard.ReportViolation) -> None:
    resources = args.resources if rule.needs_stack else [args] if rule.applies_to(args.resource_type) else []
    records = [Record(one.resource_type, one.name, _plain(one.props), one.opts.protect) for one in resources]
    urns = {one.name: one.urn for one in resources}
    for record, message in rule.violations(records, args.get_config().get(EXEMPT, [])):
        report(message, urns[record.name])


def _plain(value: Any) -> Any:
    """Copy the inputs. The SDK's proxies raise on an unknown value, which would skip the resource's other checks."""
    if isinstance(value, Mapping):
        return {key: _item(value, key) for key in value}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_item(value, index) for index in range(len(value))]
    return value


def _item(holder: Any, key: Any) -> Any:
    try:
        return _plain(holder[key])
    except UnknownValueError:
        return UNKNOWN
