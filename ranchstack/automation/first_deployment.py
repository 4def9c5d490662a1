"""What the commands look for before an environment's first deployment: the same environment under another name.

The program looks into the clusters. It cannot list the backend, and a renamed environment would create a second cloud
cluster and bucket before it came to any.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pulumi.automation import CommandError

from ranchstack.components.backups.settings import ManagedBucketSettings
from ranchstack.components.errors import Problem
from ranchstack.components.rancher.existing import ExistingRancherSettings
from ranchstack.program.config.environment import Environment
from ranchstack.program.config.project import Project, read_yaml
from ranchstack.program.layers import LAYERS
from ranchstack.program.layers.downstream.outputs import DOWNSTREAM
from ranchstack.program.layers.rancher.outputs import RANCHER
from ranchstack.program.outputs import ADOPTED, DIGESTS
from ranchstack.program.stacks import StackId
from ranchstack.program.takeover.wording import how_to_adopt

from .pulumi_cli.engine import Engine, EngineError
from .pulumi_cli.state import outputs_of

_BUCKET = "backups.bucket"
_READS_AT_ONCE = 6
_TELLING_LAYERS = (None, *(layer.name for layer in LAYERS.values() if not layer.stack_per_cluster))


@dataclass(frozen=True)
class Other:
    """Another environment in the backend, as far as its states show without a key."""

    project: str
    name: str
    types: set[str]
    outputs: dict[str, Any]
    keys: set[str]
    """The salts or encrypted data keys of its stacks."""

    def __str__(self) -> str:
        return f"{self.project}/{self.name}"


def problems(environment: Environment, engine: Engine, allow: Collection[str]) -> list[Problem]:
    """Call it only while none of the environment's stacks is deployed. It writes nothing."""
    with ThreadPoolExecutor(1) as pool:
        bucket = pool.submit(lambda: list(_bucket_problems(environment, engine)))
        twins = [other for other in _others(environment, engine) if is_twin(environment, other)]
        found = [_refusal(environment, twin) for twin in twins if not _is_accepted(environment, twin, allow)]
        return found or bucket.result()


def is_twin(environment: Environment, other: Other) -> bool:
    """Return whether `other` is this environment under an earlier name."""
    if DIGESTS.name not in other.outputs and not any(kind.startswith("ranchstack:") for kind in other.types):
        return False
    settings, url = environment.settings, other.outputs.get(RANCHER.keys["url"])
    if settings.rancher and url:
        rancher = settings.rancher
        ours = rancher.url if isinstance(rancher, ExistingRancherSettings) else f"https://{rancher.hostname}"
        # Several environments may keep clusters in one Rancher, which only one of them installs.
        both_install = settings.installed_rancher is not None and "ranchstack:index:Rancher" in other.types
        share_clusters = not settings.downstream.keys().isdisjoint(other.outputs.get(DOWNSTREAM.keys["identifier"], {}))
        return url == ours and (both_install or share_clusters)
    # With no Rancher to compare, the key tells: a settings file keeps it through any renaming.
    project = Project(environment.folder)
    if other.project == environment.project and project.settings_file(other.name).exists():
        return False
    key = _key_of(read_yaml(project.settings_file(environment.name)))
    return key in other.keys if key and other.keys else other.name == environment.name


def _is_accepted(environment: Environment, twin: Other, allow: Collection[str]) -> bool:
    # Entries that the twin has adopted itself were only copied with its file.
    adopts = environment.settings.adopt.keys() - set(twin.outputs.get(ADOPTED.name, {}))
    return bool(adopts) or _consent_name(twin) in allow


def _consent_name(twin: Other) -> str:
    return f"separate:{twin}"


def _refusal(environment: Environment, twin: Other) -> Problem:
    if twin.project != environment.project:
        setting, fix = "Pulumi.yaml", f"If the project was renamed, set `name: {twin.project}` again"
    else:
        setting = f"Pulumi.{environment.name}.yaml"
        fix = f"If this file is a copy, give it a Rancher of its own. If it was renamed, name it {twin.name} again"
    return Problem(
        setting,
        f"{environment.project}/{environment.name} is not deployed, but the backend has this environment as {twin}. "
        f"{fix}: the names of cloud resources start with it, so `pulumi stack rename` would have them replaced. "
        "To take over what it holds, read about `adopt` in docs/migrating.md. "
        f"If it is another environment, add `--allow {_consent_name(twin)}` to this first deployment.",
    )


def _others(environment: Environment, engine: Engine) -> list[Other]:
    """Return the project's other environments, and those of this name in other projects."""

    def ask(*args: str) -> Any:
        with suppress(CommandError):  # a role may be allowed to read only its own project
            return json.loads(engine.run(list(args), str(environment.folder), {}).stdout)
        return None

    stacks: dict[str, tuple[str, str]] = {}
    for entry in ask("stack", "ls", "--all", "--json") or []:
        # The project is printed only if it is another, and then after the organization.
        *owners, name = entry["name"].split("/")
        project, stack = owners[1] if len(owners) == 2 else environment.project, StackId.parse(name)
        differs_in_one = (project == environment.project) != (stack.environment == environment.name)
        if differs_in_one and entry.get("resourceCount") and stack.layer in _TELLING_LAYERS:
            stacks[entry["name"]] = project, stack.environment
    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        exports = list(pool.map(lambda name: ask("stack", "export", "--stack", name), stacks))
    others = {names: Other(*names, set(), {}, set()) for names in stacks.values()}
    for names, exported in zip(stacks.values(), exports, strict=True):
        deployment = (exported or {}).get("deployment") or {}
        resources, key = deployment.get("resources") or [], (deployment.get("secrets_providers") or {}).get("state")
        others[names].types.update(resource["type"] for resource in resources)
        others[names].outputs.update(outputs_of(resources))
        others[names].keys.update(filter(None, [_key_of(key or {})]))
    return list(others.values())


def _key_of(fields: Mapping[str, Any]) -> str | None:
    """Return what identifies the key in a settings file, or in a state's secrets provider."""
    return next((str(fields[name]) for name in ("encryptionsalt", "salt", "encryptedkey") if fields.get(name)), None)


def _bucket_problems(environment: Environment, engine: Engine) -> Iterator[Problem]:
    """The provider would not take it over, but it would fail after other layers had created their part."""
    settings, bucket = environment.settings, environment.settings.backups
    if not isinstance(bucket, ManagedBucketSettings) or _BUCKET in settings.adopt:
        return
    account = {"account_id": settings.aws.account_id, "role": settings.aws.assume_role_arn, "region": bucket.region}
    try:
        name = engine.probe("buckets", "existing", name=bucket.bucket, name_prefix=environment.name_prefix, **account)
    except EngineError:  # the provider will say what is wrong with the credentials
        return
    if name:
        yield Problem(
            "backups",
            f"the bucket {name} already exists, and this backend has no state for {environment.project}/"
            f"{environment.name}. If it was deployed from another backend, log in to that one. To take the bucket "
            f"over, read about `adopt` in docs/migrating.md, then {how_to_adopt(_BUCKET, name)}.",
        )
