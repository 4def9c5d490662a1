"""The quick health check that `status` makes of every layer, and `up` of those that it covers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ranchstack.program.config.environment import Environment
from ranchstack.program.health import Installed, Symptom, Verdict
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.backups.outputs import SNAPSHOTS
from ranchstack.program.stacks import Part, StackId, parts_of, stacks_of, upstream_of

from .pulumi_cli.backend import Backend, merged
from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import State, name_of, outputs_of
from .report import LayerReport, Report

_KINDS = {
    "kubernetes:helm.sh/v3:Release": "Release",
    "kubernetes:apps/v1:Deployment": "Deployment",
    # A patch follows its Deployment in the state, and has the last word on the replicas.
    "kubernetes:apps/v1:DeploymentPatch": "Deployment",
    "kubernetes:resources.cattle.io/v1:Backup": "Backup",
}
_OUR_COMPONENTS = "ranchstack:"
_HALF_DONE = ("delete", "pendingReplacement", "initErrors")


@dataclass(frozen=True)
class Health:
    """One stack's symptoms, each as a verdict and a text that names the part, the cause and the fix."""

    found: tuple[tuple[Verdict, str], ...] = ()

    def texts(self, *verdicts: Verdict) -> list[str]:
        return [text for verdict, text in self.found if verdict in verdicts]


def check_health(
    engine: Engine, environment: Environment, states: Mapping[StackId, State], stacks: Iterable[StackId]
) -> dict[StackId, Health]:
    """Check `stacks`. `states` are theirs and those of the stacks that they read, with secrets."""
    settings, found = environment.settings, dict.fromkeys(stacks, Health())
    # Only the nodes may be able to use such a bucket.
    exempt = [] if getattr(settings.backups, "verify", True) else [Part(SNAPSHOTS.layer)]
    homes = {part: stack for part in parts_of(settings) for stack in found if stack.holds(part)}
    asked = {part: list(_installed(states[stack], part)) for part, stack in homes.items() if part not in exempt}
    if not asked:
        return found
    try:
        answers = engine.probe(
            "health",
            "symptoms",
            environment=environment.name,
            outputs=merged(map(outputs_of, states.values())),
            parts=[(part.layer, part.cluster, installed) for part, installed in asked.items()],
        )
    except EngineError as error:
        answers = [[_unchecked(error)]] * len(asked)
    for part, symptoms in zip(asked, answers, strict=True):
        stack = homes[part]
        described = (_described(Symptom(Verdict(verdict), *rest), part, stack) for verdict, *rest in symptoms)
        found[stack] = Health((*found[stack].found, *described))
    return found


def with_health(
    report: Report, backend: Backend, engine: Engine, environment: Environment, before: Mapping[StackId, State]
) -> Report:
    """Add to the report of an `up` how its layers are now. `before` are the states that it read, with secrets.

    The check comes last, so that it sees what the run has changed or repaired, also in a layer that did not run.
    """
    wanted = stacks_of(environment.name, environment.settings)
    ran = [layer.stack for layer in report.layers if layer.attempts and layer.stack in wanted]
    stacks = [layer.stack for layer in report.layers if layer.stack in wanted and layer.stack in (*before, *ran)]
    if engine.interrupted.is_set() or report.status == 2:
        return report
    states = {stack: state for stack, state in before.items() if stack in wanted}
    try:
        states |= _read_again(backend, ran, _read_by(stacks, environment) - states.keys())
    except EngineError as error:
        found = {stack: Health((_described(_unchecked(error), stack, stack),)) for stack in stacks}
    else:
        found = check_health(engine, environment, states, stacks)
    return replace(report, layers=[_judged(layer, found.get(layer.stack, Health())) for layer in report.layers])


def _read_by(stacks: list[StackId], environment: Environment) -> set[StackId]:
    """Return the stacks that hold the credentials for checking `stacks`."""
    upstream = {needed for stack in stacks for needed in upstream_of(stack, environment.settings)}
    return {stack for stack in upstream if stack.layer != SNAPSHOTS.layer}


def _read_again(backend: Backend, ran: list[StackId], unread: set[StackId]) -> dict[StackId, State]:
    # Decrypting is slow, and a stack for one cluster holds no credential that a check needs.
    plain = [stack for stack in ran if stack.layer and LAYERS[stack.layer].stack_per_cluster]
    opened = backend.deployments([stack for stack in {*ran, *unread} if stack not in plain])
    return backend.states(plain) | {stack: deployment["resources"] for stack, deployment in opened.items()}


def _judged(layer: LayerReport, health: Health) -> LayerReport:
    if not layer.done:  # it has said why, and much of it may be missing for that reason
        return replace(layer, troubles=health.texts(Verdict.DRIFTED))
    return replace(
        layer,
        troubles=health.texts(Verdict.DRIFTED, Verdict.FAILING, Verdict.UNCHECKED),
        warnings=[*layer.warnings, *health.texts(Verdict.INCONCLUSIVE, Verdict.FOREIGN)],
    )


def _installed(state: State, part: Part) -> Iterator[Installed]:
    """Leave out what the project's own code installs, which may be in any cluster."""
    for resource in state:
        kind, types = _KINDS.get(resource["type"]), resource["urn"].split("::")[2]
        is_ours = types.startswith(_OUR_COMPONENTS) and name_of(resource).startswith(f"{part}.")
        if kind and is_ours and resource.get("id") and not any(resource.get(mark) for mark in _HALF_DONE):
            namespace, _, name = resource["id"].rpartition("/")
            replicas = resource.get("inputs", {}).get("spec", {}).get("replicas")
            yield Installed(kind, namespace, name, replicas)


def _unchecked(error: EngineError) -> Symptom:
    return Symptom(Verdict.UNCHECKED, f"it could not be checked: {error}")


def _described(symptom: Symptom, subject: Part | StackId, stack: StackId) -> tuple[Verdict, str]:
    fix = symptom.fix
    if symptom.verdict is Verdict.DRIFTED:
        layer = f" --layer {Part(stack.layer, stack.cluster)}" if stack.layer else ""
        fix = f"`ranchstack up {stack.environment} --refresh{layer}` repairs it."
    return symptom.verdict, f"{subject}: {symptom.message.rstrip('. ')}. {fix}".rstrip()
