"""Runs the guards, which compare the settings with what is deployed before the stack's first resource."""

from collections.abc import Sequence

import pulumi

from ranchstack.components.errors import Problem

from . import request
from .config.environment import Environment
from .effects import guard as effects
from .effects.record import from_variable
from .layer import Deployed
from .layers import LAYERS
from .references import StackOutputs
from .stacks import StackId, stacks_of
from .takeover import search as takeover
from .versions import backup_guard, live
from .versions import guards as versions
from .versions.sets import recorded, wanted


async def problems(environment: Environment, previous: StackOutputs, upstream: Sequence[StackOutputs]) -> list[Problem]:
    settings, stack, allowed = environment.settings, previous.stack, request.allowed()
    if missing := [problem for layer in LAYERS.values() for problem in layer.runner_problems(settings)]:
        return missing
    neighbours = [*upstream, *await _consumers_affected(environment, previous)]
    outputs = {key: value for one in [*neighbours, previous] for key, value in one.values.items()}
    reported = await live.reported(environment, stack, outputs)
    running = live.corrected(recorded(outputs), reported)
    deployed = Deployed(
        environment=environment,
        stack=stack,
        own_outputs=previous.values,
        outputs=outputs,
        reported_versions=reported,
        allowed=allowed,
    )
    # A preview of a later layer comes before the earlier ones have been applied.
    upstream_goes_first = stack.layer is None or pulumi.runtime.is_dry_run()
    return [
        *effects.problems(effects.changes(environment, stack, previous.values, from_variable()), allowed),
        *versions.steps(settings, stack, running, allowed, reported),
        *versions.intermediate_conflicts(settings, stack, running, upstream_goes_first=upstream_goes_first),
        *(problem for name in stack.layers for problem in LAYERS[name].guard(deployed)),
        # `ranchstack up` takes the backup between its preview and its first change.
        *([] if pulumi.runtime.is_dry_run() else backup_guard.problems(settings, previous.values, allowed)),
        *await takeover.problems(environment, previous, outputs),
    ]


async def _consumers_affected(environment: Environment, previous: StackOutputs) -> list[StackOutputs]:
    """They are read only for an upgrade: on a first run their stack may not exist, and a reference would fail."""
    goal, layer = wanted(environment.settings), previous.stack.layer
    upgrading = any(goal.get(key, version) != version for key, version in recorded(previous.values).items())
    if not (upgrading and layer and (limited_by := LAYERS[layer].versions.limited_by)):
        return []
    consumer = StackId(environment.name, limited_by)
    return [await StackOutputs.read(consumer)] if consumer in stacks_of(environment.name, environment.settings) else []
