"""What a run leaves in place, although it removes the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ranchstack.program.config.settings import LOCAL
from ranchstack.program.stacks import Part, StackId

from .pulumi_cli.state import Resource, State, name_of
from .report import LayerReport, Step

_MANAGEMENT = "cluster"
_MANAGEMENT_TYPES = ("azure:containerservice/kubernetesCluster:KubernetesCluster", "ranchstack:index:Rke2AwsCluster")
_BUCKET = "aws:s3/bucket:Bucket"


def with_kept(
    layers: Sequence[LayerReport], states: Mapping[StackId, State], *, destroying: bool = False
) -> list[LayerReport]:
    """Return the layers of a preview or a run with what each keeps. `states` are from before the run."""
    clusters = {cluster for layer in layers for step in layer.steps if (cluster := _deleted_cluster(step))}

    def judged(step: Step) -> Step:
        if step.operation == "forget" and _cluster_of(step) in clusters:
            return replace(step, operation="delete", effects=(*step.effects, "goes with its cluster"))
        return step

    def completed(layer: LayerReport) -> LayerReport:
        steps = list(map(judged, layer.steps))
        operations = {step.urn: step.operation for step in steps}
        # Destroy passes over a protected resource that it was not asked to remove.
        kept = [
            _described(resource)
            for resource in states.get(layer.stack, [])
            if not _configures_a_bucket(resource)
            and (
                operations[resource["urn"]] == "forget"
                if resource["urn"] in operations
                else destroying and layer.done and resource.get("protect")
            )
        ]
        return replace(layer, steps=steps, kept=kept)

    return list(map(completed, layers))


def _deleted_cluster(step: Step) -> str | None:
    """Return the part whose cluster this step deletes, if it does."""
    if step.operation != "delete":
        return None
    if step.type in _MANAGEMENT_TYPES and step.name.partition(".")[0] == _MANAGEMENT:
        return _MANAGEMENT
    is_record = step.type.startswith("rancher2:") and step.name.endswith(".cluster") and not step.is_imported_cluster
    return step.name.removesuffix(".cluster") if is_record else None


def _cluster_of(step: Step) -> str | None:
    """Return the part whose cluster holds this step's Kubernetes object."""
    if not step.type.startswith("kubernetes:"):
        return None
    match step.name.split("."):
        case ["gitops" | "downstream", cluster, *_] if cluster != LOCAL:
            return str(Part("downstream", cluster))
        case ["cluster" | "rancher" | "gitops", *_]:
            return _MANAGEMENT
    return None


def _configures_a_bucket(resource: Resource) -> bool:
    return bool(resource["type"].startswith("aws:s3/bucket") and resource["type"] != _BUCKET)


def _described(resource: Resource) -> str:
    """A generated password has the id "none", and a component has no id."""
    place = "" if resource.get("id", "none") == "none" else f" {resource['id']}"
    return f"{name_of(resource)}: {resource['type'].rpartition(':')[2]}{place}"
