"""Provides small helpers for Pulumi's `Output`."""

from typing import cast

from pulumi import Input, Output, Resource


def after(value: Input[str], *resources: Resource) -> Output[str]:
    """Return `value` such that whatever uses it is created after `resources` and deleted before them."""
    return Output.all(value, *(resource.urn for resource in resources)).apply(lambda values: cast(str, values[0]))


async def resolved(value: Input[str], *resources: Resource) -> str:
    """Return the plain value once `resources` are up to date. Use it only in `up`: a preview may not know it."""
    return cast(str, await after(value, *resources).future())


async def known(value: Input[str]) -> str | None:
    """Return the plain value, or None in a preview that does not know it."""
    return await resolved(value) if await Output.from_input(value).is_known() else None
