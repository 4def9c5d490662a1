"""The resources that a run of the program has registered."""

import asyncio

import pulumi

Registered = tuple[str, str, bool]
"""A resource's type, its logical name, and whether it is protected."""


class Registrations:
    """Notes the resources that the program registers from now on."""

    def __init__(self) -> None:
        self.seen: list[Registered] = []
        self._resources: list[pulumi.Resource] = []
        pulumi.runtime.register_stack_transformation(self._note)

    def _note(self, args: pulumi.ResourceTransformationArgs) -> None:
        self.seen.append((args.type_, args.name, bool(args.opts.protect)))
        self._resources.append(args.resource)

    async def all_succeed(self) -> bool:
        """Wait for the engine's step on each resource, which comes before its URN is known."""
        urns = await asyncio.gather(*(one.urn.future() for one in self._resources), return_exceptions=True)
        return not any(isinstance(urn, BaseException) for urn in urns)
