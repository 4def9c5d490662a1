"""A temporary file backend, for the previews that would otherwise write to the real one.

The engine previews only a stack that exists, and only its state as it is stored.
"""

import json
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ranchstack.components.errors import Refused
from ranchstack.program.config import passphrase
from ranchstack.program.config.project import Project, read_yaml
from ranchstack.program.stacks import StackId

from .pulumi_cli.backend import Backend
from .pulumi_cli.engine import BACKEND_VARIABLE, Engine
from .pulumi_cli.state import State, name_of, root_of
from .resource_types import STACK_REFERENCE


class Scratch:
    def __init__(self, backend: Backend, counts: Mapping[StackId, int], folder: Path) -> None:
        """`counts` has the number of resources in each stack that exists in `backend`."""
        self._backend, self._counts, self._folder = backend, counts, folder
        self._variables = {BACKEND_VARIABLE: folder.as_uri()}
        self._present: set[StackId] = set()
        # The first stack to be created may write the key to the settings file that they all share.
        self._lock = threading.Lock()
        self.settings_file: str | None = None
        """A copy for the engine to read in place of the environment's own file, if one is needed."""

    def lacks(self, stack: StackId) -> bool:
        """Return whether the real backend lacks `stack`."""
        return stack not in self._counts

    def variables_for(self, stack: StackId) -> dict[str, str]:
        """Return the variables that move a preview here, or none if the real backend has the stack."""
        if not self.lacks(stack):
            return {}
        needed = [*(one for one in stack.may_need() if self._counts.get(one)), stack]
        with self._lock:
            for one in (one for one in needed if one not in self._present):
                if self.lacks(one):
                    self._backend.create(one, self._variables)
                else:  # its secrets stay encrypted
                    self._backend.copy(one, self._backend.export(one), self._backend.key_provider, self._variables)
                self._present.add(one)
        return self._variables

    def require_previewable(self, stack: StackId, project: Project) -> None:
        """Refuse a stack that Pulumi Cloud lacks, if its preview needs what only that service has."""
        if "environment" in read_yaml(project.settings_file(stack.environment)):
            need = "only Pulumi Cloud can open its ESC environments"
            fix = f"Run `ranchstack create-stacks {stack.environment}` first."
            raise Refused.because(str(stack), f"does not exist yet, and {need}. {fix}")

    def add_under_temporary_key(self, stack: StackId, project: Project, engine: Engine) -> None:
        """Add a stack that would get Pulumi Cloud's own key. That key is created with the stack, so it has none yet."""
        original = project.settings_file(stack.environment)
        # In a project of its own, because `stack init` writes the salt to the settings file beside it.
        copy = Project(self._folder / "project")
        copy.folder.mkdir()
        (copy.folder / "Pulumi.yaml").write_text(json.dumps({"name": project.manifest()["name"], "runtime": "python"}))
        self.settings_file = str(shutil.copyfile(original, copy.settings_file(stack.environment)))
        self._variables[passphrase.VARIABLE] = secrets.token_urlsafe()
        Backend(copy, stack.environment, engine).create(stack, self._variables)
        self._present.add(stack)


@contextmanager
def scratch_backend(backend: Backend, counts: Mapping[StackId, int]) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="ranchstack-") as folder:
        yield Scratch(backend, counts, Path(folder))


def can_be_copied(backend: Backend, stack: StackId) -> bool:
    """Return whether `stack` can be previewed in a copy, where a reference of the user's own would find no stack."""
    references = (name_of(one) for one in backend.states([stack])[stack] if one["type"] == STACK_REFERENCE)
    return not backend.needs_cloud and all(name.startswith(f"outputs.{stack.environment}") for name in references)


@contextmanager
def edited_copy(
    backend: Backend, stack: StackId, edit: Callable[[State], None], *, refresh: bool
) -> Iterator[dict[str, str]]:
    """Yield the variables for a preview of `stack` as `edit` leaves it. Secrets stay encrypted."""
    # The guards read the outputs of the layers after it too.
    layers = (one for one in backend.resource_counts() if not one.cluster)
    others = [one for one in layers if one in stack.may_need() or stack in one.may_need()]
    exports = backend.for_each([stack, *others], backend.export)
    state = exports[stack]["deployment"]["resources"]
    edit(state)
    if refresh:  # it could not follow a reference to an organization, or to a stack that was not copied
        state[:] = [one for one in state if one["type"] != STACK_REFERENCE]
    for deployment in (exports[one]["deployment"] for one in others):
        deployment["resources"] = list(filter(None, [root_of(deployment["resources"])]))
    with tempfile.TemporaryDirectory(prefix="ranchstack-") as folder:
        elsewhere = {BACKEND_VARIABLE: Path(folder).as_uri()}
        for one, exported in exports.items():
            backend.copy(one, exported, backend.key_provider, elsewhere)
        yield elsewhere
