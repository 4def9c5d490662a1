"""Which resources a stack's state holds.

A run that was killed has stored no outputs, so only its resources show what it began. A stack reference does not give
them, and the engine's own function for that crashes on a stack that has never run. So this asks the CLI.
"""

import asyncio
import json
import os
from contextlib import suppress

import pulumi

from ..stacks import StackId


async def resource_names(stack: StackId) -> set[str] | None:
    """Return the logical names, or None if the stack is missing or unreadable. This needs no key and no lock."""
    name = f"{pulumi.get_organization()}/{pulumi.get_project()}/{stack}"
    with suppress(OSError, ValueError):
        export = await asyncio.create_subprocess_exec(
            *("pulumi", "--non-interactive", "stack", "export", "--stack", name),
            env={**os.environ, "PULUMI_SKIP_UPDATE_CHECK": "true"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        deployment = json.loads((await export.communicate())[0]).get("deployment") or {}
        return {resource["urn"].rpartition("::")[2] for resource in deployment.get("resources") or []}
    return None
