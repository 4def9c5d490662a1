"""What a run leaves in place, although it removes the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ranchstack.program.stacks import Part, StackId

from .ownership import host_of, main_resources, part_of
from .pulumi_cli.state import Resource, State, name_of
from .report import LayerReport, Step
from .resource_types import BUCKET


def with_kept(
    layers: Sequence[LayerReport], states: Mapping[StackId, State], *, destroying: bool = False
) -> list[LayerReport]:
    """Return the layers of a preview or a run with what each keeps. `states` are from before the run."""
    clusters = {cluster for layer in layers for step in layer.steps if (cluster := deleted_cluster(step))}

    def corrected(step: Step) -> Step:
        if step.operation == "forget" and _cluster_of(step) in clusters:
            return replace(step, operation="delete", effects=(*step.effects, "goes with its cluster"))
        return step

    def completed(layer: LayerReport) -> LayerReport:
        steps = list(map(corrected, layer.steps))
        operations = {step.urn: step.operation for step in steps}
        # Destroy skips a protected resource that it was not asked to remove.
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


def deleted_cluster(step: Step) -> Part | None:
    """Return the part whose cluster this step deletes, if it does."""
    if step.operation != "delete" or step.is_imported_cluster:
        return None
    part = part_of(step.urn)
    return part if part and host_of(part) == part and step.name in main_resources(part) else None


def _cluster_of(step: Step) -> Part | None:
    """Return the part whose cluster has this step's Kubernetes object."""
    part = part_of(step.urn) if step.type.startswith("kubernetes:") else None
    return host_of(part) if part else None


def _configures_a_bucket(resource: Resource) -> bool:
    return bool(resource["type"].startswith("aws:s3/bucket") and resource["type"] != BUCKET)


def _described(resource: Resource) -> str:
    # A generated password has the id "none", and a component has no id.
    identifier = "" if resource.get("id", "none") == "none" else f" {resource['id']}"
    return f"{name_of(resource)}: {resource['type'].rpartition(':')[2]}{identifier}"
