"""Sends requests to Rancher that `up` needs an answer to, and that a preview can do without."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import pulumi
from pulumi import Resource

from ..access import RancherAccess
from ..errors import NotReady
from ..readiness import until
from .api import RancherApi, TokenRefused

T = TypeVar("T")

_TIMEOUT_SECONDS = 120


async def ask(
    rancher: RancherAccess, step: str, question: Callable[[RancherApi], Awaitable[T]], resource: Resource | None
) -> T | None:
    """Return the answer. A preview asks once and may get None: its `up` may be what repairs Rancher or the token."""
    api = await RancherApi.if_known(rancher)
    if api is None:
        return None
    if not pulumi.runtime.is_dry_run():
        watcher = resource or pulumi.runtime.get_root_resource()
        assert watcher
        return await until(step, lambda: question(api), seconds=_TIMEOUT_SECONDS, resource=watcher)
    try:
        return await question(api)
    except (NotReady, TokenRefused):
        return None
