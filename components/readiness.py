"""Polls a readiness check until it passes or times out."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import pulumi
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_delay, wait_exponential

from .errors import CHECK_FAILED, CHECKING, NotReady

T = TypeVar("T")


async def until(step: str, check: Callable[[], Awaitable[T]], *, seconds: float, resource: pulumi.Resource) -> T:
    """Repeat `check` while it raises `NotReady`. After the timeout, fail with the step and the last reason."""
    shown: set[str] = set()

    def show_new_reason(state: RetryCallState) -> None:
        reason = str(state.outcome.exception()) if state.outcome else ""
        if reason not in shown:
            shown.add(reason)
            pulumi.log.info(f"{CHECKING} {step}: {reason}", resource, ephemeral=True)

    attempts = AsyncRetrying(
        retry=retry_if_exception_type(NotReady),
        wait=wait_exponential(multiplier=0.25, exp_base=1.3, max=10),
        stop=stop_after_delay(seconds),
        before_sleep=show_new_reason,
        reraise=True,
    )

    async def attempt() -> T:  # tenacity awaits only what it sees to be a coroutine function
        return await check()

    try:
        return await attempts(attempt)
    except NotReady as error:
        raise NotReady(f"{CHECK_FAILED} {step} failed after {seconds:g} s: {error}") from None
