"""An environment as a stack's outputs record it, for holding edits against."""

from ranchstack.automation import Project
from ranchstack.program.effects import guard as guard
from ranchstack.program.effects.record import as_output, current
from ranchstack.program.outputs import APPLIED
from ranchstack.program.stacks import StackId

from .settings import SECRET, changed, example, sample, write_project

PROD = StackId("prod")


def load(folder, config, name="prod"):
    return Project(write_project(folder, **{name: config})).load(name)


def on_aks():
    """Protected, in one stack: AKS with a pool, a managed bucket, Flux, and the EC2 cluster `batch`."""
    more = {"downstream": example("machine-pools")["downstream"], "nodeAccessKey": SECRET, "nodeSecretKey": SECRET}
    cluster = {"userPools": {"jobs": {}}, "logAnalytics": {"retentionDays": 90}, "entra": True}
    return sample("prod", layout="single", promoteFrom=None, cluster=cluster, **more)


def on_rke2():
    return example("rke2")


def on_existing():
    return example("existing-rancher")


def deployed(environment, stack=PROD):
    """The outputs of a run that succeeded, as far as the guard reads them."""
    clusters = dict.fromkeys(environment.settings.downstream, "something")
    exists = dict.fromkeys(("backupBucket", "clusterIdentifier", "rancherUrl"), "something")
    return {
        **exists,
        "clusterIds": clusters,
        "kubeconfigs": clusters,
        APPLIED.name: as_output(current(environment, stack)),
    }


def changes(folder, config, stack=PROD, **edit):
    outputs = deployed(load(folder, config), stack)
    return guard.changes(load(folder, changed(config, **edit)), stack, outputs, {})


def refusals(found, *allow):
    """The consent that each refused setting needs, or None if it cannot change."""
    refused = {problem.setting for problem in guard.problems(found, allow)}
    return {change.setting: change.consent for change in found if change.setting in refused}


def nodes(**edit):
    return {"downstream": {"batch": {"nodes": edit}}}


def flux(**edit):
    return {"gitops": {"apps": {"flux": edit}}}
