"""One environment's stacks in the user's backend: which exist, how they are created, and their states."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from pulumi import automation

from ranchstack.components.errors import Problem, Refused
from ranchstack.program.config import passphrase
from ranchstack.program.config.project import Project, read_yaml
from ranchstack.program.config.settings import NAMESPACE, SECRETS
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import StackId

from .. import organizations, state_copies
from ..locks import Lock
from .engine import BACKEND_VARIABLE, Engine, EngineError, cli_message
from .passphrase_keys import PassphraseKeys, Undecryptable
from .sdk_stack import open_stack
from .state import State, outputs_of, revealed, root_of, salt_of

T = TypeVar("T")
Deployments = dict[StackId, dict[str, Any]]

_READS_AT_ONCE = 6
_HIDDEN = "[secret]"  # what `pulumi stack output` shows in place of a secret


class Backend:
    def __init__(self, project: Project, environment: str, engine: Engine, *, copies: Path | None = None) -> None:
        """`copies` is the folder for a copy of each state that is edited, by default in the project."""
        self._project, self._environment, self._engine = project, environment, engine
        self.folder, self.copies = project.folder, copies or project.folder / state_copies.FOLDER

    def stack(self, stack: StackId, environ: Mapping[str, str]) -> automation.Stack:
        self.link_settings(stack)
        return open_stack(self.name_of(stack, environ), self._project.folder, environ, self._engine)

    @cached_property
    def url(self) -> str:
        """The backend's address, whether a variable, Pulumi.yaml or `pulumi login` names it."""
        return str(self._engine.backend_url or self._json("whoami", "--json").get("url", "")).rstrip("/")

    @property
    def is_cloud(self) -> bool:
        """Whether this is Pulumi Cloud, hosted by anyone, and not a folder or a bucket."""
        return self.url.startswith("http")

    @property
    def key_provider(self) -> str:
        """The secrets provider that the settings file calls for."""
        settings = self._settings()
        return str(settings.get("secretsprovider") or ("passphrase" if "encryptionsalt" in settings else "default"))

    @property
    def uses_cloud_key(self) -> bool:
        return self.key_provider == "default" and self.is_cloud

    @property
    def needs_cloud(self) -> bool:
        """Whether the settings use what only Pulumi Cloud can open: its own key, or ESC environments."""
        return self.uses_cloud_key or "environment" in self._settings()

    @property
    def uses_passphrase(self) -> bool:
        return self.key_provider in ("passphrase", "default") and not self.uses_cloud_key

    def _settings(self) -> dict[str, Any]:
        path = self._project.settings_file(self._environment)
        return read_yaml(path) if path.exists() else {}  # the source of a promotion may have no file here

    @cached_property
    def _organization(self) -> str | None:
        """The organization in the settings. Only Pulumi Cloud has any, so the same file works with other backends."""
        merged = self._project.merged(self._environment)
        named = organizations.checked(merged.settings.get(organizations.SETTING))
        if not named and merged.is_cut_short and self.is_cloud:  # a file that cannot be read may name it
            raise Refused(merged.problems)
        return named if named and self.is_cloud else None

    def name_of(self, stack: StackId, environ: Mapping[str, str] | None = None) -> str:
        """Return what the CLI calls `stack`. The variables of `environ` may name a temporary file backend."""
        if BACKEND_VARIABLE in (environ or {}) or not self._organization:
            return str(stack)
        return f"{self._organization}/{stack}"

    def _listed(self) -> dict[StackId, dict[str, Any]]:
        """Return the entry of `stack ls` for each of the environment's stacks."""
        only = ["--organization", self._organization] if self._organization else []
        entries = [
            (stack, entry)
            for entry in self._json("stack", "ls", "--json", *only)
            if (stack := StackId.parse(entry["name"].rpartition("/")[2])).environment == self._environment
            and stack.layer in (None, *LAYERS)
        ]
        if not only and any("/" in entry["name"] for _, entry in entries) and self.is_cloud:
            counts = {entry["name"]: entry.get("resourceCount", 0) for _, entry in entries}
            organizations.require_one_owner(self._environment, counts)
            return {stack: entry for stack, entry in entries if "/" not in entry["name"]}
        return dict(entries)

    @staticmethod
    def for_each(stacks: Sequence[StackId], read: Callable[[StackId], T]) -> dict[StackId, T]:
        """Call `read` for each stack in parallel, because each call starts a command of its own."""
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            return dict(zip(stacks, pool.map(read, stacks), strict=True))

    def resource_counts(self) -> dict[StackId, int]:
        """Return the number of resources in each of the environment's existing stacks, in dependency order."""
        listed, order = self._listed(), [None, *LAYERS]
        in_order = sorted(listed, key=lambda stack: order.index(stack.layer))
        return {stack: listed[stack].get("resourceCount", 0) for stack in in_order}

    def deployed(self) -> list[StackId]:
        return [stack for stack, count in self.resource_counts().items() if count]

    def create(self, stack: StackId, elsewhere: Mapping[str, str] | None = None) -> None:
        """Create a stack under the key that the environment's file has already, if it has one."""
        self.link_settings(stack)
        self._init(stack, self.key_provider, elsewhere)

    def create_all(self, stacks: Sequence[StackId]) -> None:
        """Create these stacks. The first goes alone, because it may write the key that the others share."""
        for stack in stacks[:1]:
            self.create(stack)
        self.for_each(stacks[1:], self.create)

    def _init(self, stack: StackId, key: str, environ: Mapping[str, str] | None) -> None:
        name = self.name_of(stack, environ)
        self._run("stack", "init", name, "--no-select", "--secrets-provider", key, environ=environ)

    def remove(self, stack: StackId) -> None:
        """Remove an empty stack of a split environment, and its link to the settings that the others share."""
        selected = next((one["name"] for one in self._json("stack", "ls", "--json") if one.get("current")), None)
        self._run("stack", "rm", self.name_of(stack), "--yes", "--preserve-config")
        self._project.settings_file(str(stack)).unlink(missing_ok=True)
        if selected and selected.rpartition("/")[2] != str(stack):  # `rm` forgets the user's current stack
            self._run("stack", "select", selected)

    def locks(self, stacks: Sequence[StackId]) -> list[Lock]:
        """Return the locks on `stacks`, which must exist."""
        if self.is_cloud:
            listed = self._listed()
            return [Lock(stack) for stack in stacks if listed[stack].get("updateInProgress")]

        def locks_of(stack: StackId) -> list[Lock]:
            # No command lists the locks of a file or bucket backend. This one checks them, then finds the stack.
            try:
                self.create(stack)
            except EngineError as error:
                return Lock.named_in(stack, str(error))
            return []

        return [lock for locks in self.for_each(stacks, locks_of).values() for lock in locks]

    def require_unlocked(self, stacks: Sequence[StackId]) -> None:
        """Refuse if another run has locked any of `stacks`."""
        fix = "Wait for that run. If it was killed, run `ranchstack recover`."
        if locks := self.locks(stacks):
            raise Refused(Problem(str(lock.stack), f"{lock}. {fix}") for lock in locks)

    def unlock(self, stack: StackId) -> None:
        self._run("cancel", "--yes", "--stack", self.name_of(stack))

    def refresh(self, stack: StackId, urns: Sequence[str]) -> None:
        self._run(
            "refresh", "--yes", "--skip-preview", "--stack", self.name_of(stack), *(f"--target={urn}" for urn in urns)
        )

    def last_run(self, stack: StackId) -> dict[str, Any]:
        """Return the last `up` or `destroy` that ended."""
        return next((run for run in self.history(stack, 20) if run["kind"] in ("update", "destroy")), {})

    def newest_run(self, stack: StackId) -> dict[str, Any]:
        """Return the newest run of any kind."""
        return next(iter(self.history(stack, 1)), {})

    def history(self, stack: StackId, length: int) -> list[dict[str, Any]]:
        """Return the newest runs, newest first, each with its config. It needs no key."""
        self.link_settings(stack)
        return list(
            self._json("stack", "history", "--json", "--page-size", str(length), "--stack", self.name_of(stack))
        )

    def link_settings(self, stack: StackId) -> None:
        if stack.layer is None:
            return
        link, target = self._project.settings_file(str(stack)), self._project.settings_file(self._environment).name
        if link.is_symlink() and link.readlink() == Path(target):
            return
        if link.is_symlink() or link.exists():
            fix = f"Move its contents into {target} and delete it."
            raise Refused.because(link.name, f"must be a link to {target}, which all layers share. {fix}")
        link.symlink_to(target)

    def outputs(self, stack: StackId, *, show_secrets: bool = False) -> dict[str, Any]:
        if show_secrets and self._can_decrypt:
            return self.all_outputs([stack], show_secrets=True)[stack]
        self.link_settings(stack)
        flags = ["--show-secrets"] if show_secrets else []
        return dict(self._json("stack", "output", "--json", "--stack", self.name_of(stack), *flags))

    def export(self, stack: StackId, *, show_secrets: bool = False) -> dict[str, Any]:
        """Return what `pulumi stack export` prints. Without `show_secrets` it needs no key."""
        self.link_settings(stack)
        flags = ["--show-secrets"] if show_secrets else []
        exported = self._json("stack", "export", "--stack", self.name_of(stack), *flags)
        deployment = exported["deployment"] or {}  # null until its first run
        return {**exported, "deployment": {**deployment, "resources": deployment.get("resources") or []}}

    def deployment(self, stack: StackId) -> dict[str, Any]:
        """Return the stack's deployment, with its secrets in plain text."""
        return self.deployments([stack])[stack]

    def deployments(self, stacks: Sequence[StackId]) -> Deployments:
        return self.decrypt(self.encrypted_deployments(stacks))

    def encrypted_deployments(self, stacks: Sequence[StackId]) -> Deployments:
        """Export deployments for `decrypt`. The CLI decrypts them at once unless a passphrase may be their key."""
        at_once = not self._can_decrypt
        return self.for_each(stacks, lambda stack: self.export(stack, show_secrets=at_once)["deployment"])

    def decrypt(self, exported: Deployments) -> Deployments:
        """Return the deployments with their secrets in plain text."""

        def plain(stack: StackId) -> dict[str, Any]:
            try:
                return dict(revealed(exported[stack], partial(self._keys.decrypt, salt_of(exported[stack]))))
            except Undecryptable:  # the CLI can, or it says why not
                return dict(revealed(self.export(stack, show_secrets=True)["deployment"]))

        return self.for_each(list(exported), plain)

    @property
    def _can_decrypt(self) -> bool:
        """A CI job has the passphrase's variable, empty, even if the key is another."""
        return self._engine.has_passphrase and self.uses_passphrase

    @cached_property
    def _keys(self) -> PassphraseKeys:
        return PassphraseKeys(passphrase.read(self._engine.environ, self.folder))

    def all_outputs(self, stacks: Sequence[StackId], *, show_secrets: bool) -> dict[StackId, dict[str, Any]]:
        if show_secrets:
            roots = {stack: _only_root(one) for stack, one in self.encrypted_deployments(stacks).items()}
            return {stack: outputs_of(one["resources"]) for stack, one in self.decrypt(roots).items()}
        masked = json.dumps(_HIDDEN)
        return {stack: revealed(outputs_of(state), lambda _: masked) for stack, state in self.states(stacks).items()}

    def states(self, stacks: Sequence[StackId]) -> dict[StackId, State]:
        return self.for_each(stacks, lambda stack: self.export(stack)["deployment"]["resources"])

    @contextmanager
    def editing(self, stack: StackId, *, save_copy: bool = True) -> Iterator[dict[str, Any]]:
        """Yield the stack's deployment, to be changed in place. By default a copy is saved before it is written."""
        before = self.export(stack)
        exported = deepcopy(before)
        yield exported["deployment"]
        if exported == before:
            return
        if exported["deployment"].get("pending_operations"):  # an import would forget them
            fix = f"Run `ranchstack recover {stack.environment}`, then this command again."
            raise EngineError(f"A killed run left {stack} half done, so its state cannot be edited. {fix}")
        if save_copy:
            state_copies.save_copy(self.copies, stack, before)
        self._import(stack, exported, {})

    def copy(self, stack: StackId, exported: dict[str, Any], key: str, elsewhere: Mapping[str, str]) -> None:
        """Copy a stack into the backend that the variables of `elsewhere` name."""
        self._init(stack, key, elsewhere)
        if exported["deployment"]["resources"]:
            self._import(stack, exported, elsewhere)

    def config(self, stack: StackId) -> dict[str, str]:
        """Return the config by key, as a program gets it: as text, with its secrets decrypted."""
        config = self._json("config", "--json", "--show-secrets", "--stack", self.name_of(stack))
        return {key: entry["value"] for key, entry in config.items() if "value" in entry}

    def secrets(self, stack: StackId) -> dict[str, str]:
        """Return the secrets in the settings file, decrypted."""
        config = self.config(stack)
        return {name: config[key] for name in SECRETS if (key := f"{NAMESPACE}:{name}") in config}

    def _import(self, stack: StackId, exported: dict[str, Any], environ: Mapping[str, str]) -> None:
        with json_file(exported) as path:
            self._run("stack", "import", "--stack", self.name_of(stack, environ), "--file", path, environ=environ)

    def _json(self, *args: str) -> Any:
        return json.loads(self._run(*args))

    def _run(self, *args: str, environ: Mapping[str, str] | None = None) -> str:
        try:
            return self._engine.run(list(args), str(self._project.folder), environ or {}).stdout
        except automation.CommandError as error:
            raise EngineError(f"`pulumi {' '.join(args[:2])}` failed: {cli_message(error)}") from None


def _only_root(deployment: dict[str, Any]) -> dict[str, Any]:
    """Leave out the resources, which can have thousands of secrets."""
    root = root_of(deployment["resources"])
    return {"secrets_providers": deployment.get("secrets_providers"), "resources": [root] if root else []}


@contextmanager
def json_file(content: Any) -> Iterator[str]:
    """Yield the path of a file that only this user can read, for as long as a command needs it."""
    with tempfile.NamedTemporaryFile("w", prefix="ranchstack-", suffix=".json") as file:
        json.dump(content, file)
        file.flush()
        yield file.name


def merged(outputs: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the outputs of several stacks as one map, which is the same in either layout."""
    found: dict[str, Any] = {}
    for key, value in (item for values in outputs for item in values.items()):
        # A project's own output can be secret in one cluster's stack and not in another's.
        if _HIDDEN in (value, found.get(key)):
            value = _HIDDEN
        elif isinstance(value, dict) and key in found:
            value = found[key] | value
        elif isinstance(value, list) and key in found:
            value = found[key] + value
        found[key] = value
    return found
