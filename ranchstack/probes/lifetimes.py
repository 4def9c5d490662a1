"""When each certificate, token and key was issued and when it expires."""

import asyncio
from collections.abc import Sequence

from ranchstack.components.rancher.tokens import Span
from ranchstack.program.health.expiry import Expiring

from .calls import probe

_TIMEOUT_SECONDS = 60
_AT_ONCE = 8


@probe("reading when the credentials expire", waits=1800)  # a Rancher that hangs costs each cluster a timeout
async def lifetimes(credentials: Sequence[Expiring]) -> list[Span | str]:
    """Return the lifetime of each credential, or why it cannot be read."""
    slots = asyncio.Semaphore(_AT_ONCE)

    async def read(credential: Expiring) -> Span | str:
        try:
            async with slots:
                return await asyncio.wait_for(credential.lifetime(), _TIMEOUT_SECONDS)
        except Exception as error:  # one that cannot be read must not hide the others
            return str(error) or "it does not answer"

    return await asyncio.gather(*map(read, credentials))
