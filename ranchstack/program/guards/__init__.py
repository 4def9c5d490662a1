"""Guards that hold the settings against what is deployed. They run before the stack's first resource."""

from collections.abc import Sequence

import pulumi

from ranchstack.components.cluster.aks.kubelogin import runner_problems
from ranchstack.components.cluster.aks.settings import AksSettings
from ranchstack.components.errors import Problem

from .. import consent, layers, takeover
from ..effects.record import from_variable
from ..environment import Environment
from ..layers import Part, StackId
from ..references import StackOutputs
from ..versions.sets import recorded, wanted
from . import aks, backups, changes, cluster, downstream, gitops, identity, kubeconfig, live, versions

# The layer that must be able to live with this one's new version.
_NEXT_IN_LINE = {"cluster": "rancher", "rancher": "downstream"}


async def problems(environment: Environment, previous: StackOutputs, upstream: Sequence[StackOutputs]) -> list[Problem]:
    settings, stack, allowed = environment.settings, previous.stack, consent.given()
    if isinstance(settings.cluster, AksSettings) and (locked_out := list(runner_problems(settings.cluster.entra))):
        return locked_out
    neighbours = [*upstream, *await _consumers_affected(environment, previous)]
    outputs = {key: value for one in [*neighbours, previous] for key, value in one.values.items()}
    reported = await live.reported(environment, stack, outputs)
    running = live.corrected(recorded(outputs), reported)
    # A preview of a later layer comes before the earlier ones have been applied.
    upstream_goes_first = stack.layer is None or pulumi.runtime.is_dry_run()
    return [
        *changes.problems(changes.changes(environment, stack, previous.values, from_variable()), allowed),
        *versions.steps(settings, stack, running, allowed, reported),
        *versions.middles(settings, stack, running, upstream_goes_first=upstream_goes_first),
        *(identity.problems(environment, previous.values, allowed) if stack.holds(Part("rancher")) else []),
        # `ranchstack up` takes the backup between its preview and its first change.
        *([] if pulumi.runtime.is_dry_run() else backups.problems(settings, previous.values, allowed)),
        *kubeconfig.problems(environment, previous.values, allowed),
        *cluster.problems(settings, previous.values, reported.get("kubernetes", ())),
        *(aks.problems(settings, previous.values) if stack.holds(Part("cluster")) else []),
        *downstream.problems(settings, stack, outputs),
        *gitops.problems(settings, previous.values),
        *await takeover.problems(environment, previous, outputs),
    ]


async def _consumers_affected(environment: Environment, previous: StackOutputs) -> list[StackOutputs]:
    """Read only for an upgrade: on a first run that stack may not exist, and a reference to it would fail."""
    goal = wanted(environment.settings)
    consumer = StackId(environment.name, _NEXT_IN_LINE.get(str(previous.stack.layer), ""))
    upgrading = any(goal.get(key, version) != version for key, version in recorded(previous.values).items())
    if upgrading and consumer in layers.stacks(environment.name, environment.settings):
        return [await StackOutputs.read(consumer)]
    return []
