"""What the servers say that they run. A failed run, or a change by hand, can leave more than the outputs record."""

import asyncio
import re
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress

from pulumi import RunError

from ranchstack.components.settings import release_of

from ..config.environment import Environment
from ..layers import LAYERS
from ..outputs import Outputs
from ..stacks import StackId

_TIMEOUT_SECONDS = 10
_VERSION = re.compile(r"v?\d+\.\d+\.\d+\S*")


async def reported(environment: Environment, stack: StackId, outputs: Outputs) -> dict[str, list[str]]:
    """Return the versions that the servers report, oldest first. A key whose servers do not answer is left out."""
    requests: dict[str, Awaitable[list[str]]] = {}
    for name in stack.layers:
        requests |= LAYERS[name].versions.reported(environment, stack, outputs)
    answers = await asyncio.gather(*map(_answer, requests.values()))
    return {key: versions for key, versions in zip(requests, answers, strict=True) if versions}


def corrected(recorded: Mapping[str, str], reported: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Return `recorded`, raised to the newest that a server reports."""
    running = dict(recorded)
    for key, (*_, newest) in reported.items():
        running[key] = max(running.get(key, newest), newest, key=release_of)
    return running


async def _answer(request: Awaitable[list[str]]) -> list[str]:
    with suppress(RunError, TimeoutError, ValueError, OSError):
        return sorted(filter(_VERSION.fullmatch, await asyncio.wait_for(request, _TIMEOUT_SECONDS)), key=release_of)
    return []
