"""Rehearsals run in a copy of the project, which links to all of the user's files except Pulumi's own."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ranchstack.components.errors import Refused
from ranchstack.program.config.keys import PREFIX, full_key
from ranchstack.program.config.project import Project, read_yaml
from ranchstack.program.config.written import decoded, engine_text

from . import documents, files
from .environment_file import EnvironmentFile, setting_name
from .errors import SandboxError

PROJECT_FILE = "Pulumi.yaml"
_ENVIRONMENT_FILE = re.compile(r"Pulumi\.([^.]+)\.yaml")
# The engine reads other extensions too, and through a link it would see the user's secrets and could write to them.
# A lock file would have it choose an interpreter other than ours.
_NEVER_LINKED = re.compile(r"\.git|Pulumi(\..+)?\.(yaml|yml|json)|(uv|poetry)\.lock")


class ProjectCopy:
    def __init__(self, project: Path, root: Path) -> None:
        self._project = project
        self._root = root
        # The copy is as deep as the original, so that a path such as `../certs` can be mirrored.
        self.folder = self._mirrored(project)

    def read_environments(self, needed: str | None) -> dict[str, EnvironmentFile]:
        """Return the project's environments. When only one is needed, skip the invalid files of the others."""
        environments = {}
        for path in sorted(self._project.glob("Pulumi.*.yaml")):
            if match := _ENVIRONMENT_FILE.fullmatch(path.name):
                try:
                    environments[match[1]] = EnvironmentFile(path, match[1])
                except SandboxError:
                    if needed in (None, match[1]):
                        raise
                else:
                    self._complete(environments[match[1]])
        if needed is not None and needed not in environments:
            raise SandboxError(f"There is no Pulumi.{needed}.yaml in {self._project}.")
        return environments

    def sync(self, environments: Iterable[EnvironmentFile]) -> None:
        """Bring everything except the text of the environments' files up to date."""
        environments = list(environments)
        project_file = self._project_file()
        files.write(self.folder / PROJECT_FILE, documents.dump(project_file))
        self._remove_deleted({each.environment for each in environments})
        for entry in self._project.iterdir():
            if not _NEVER_LINKED.fullmatch(entry.name):
                self._link(entry)
        for text in documents.strings([project_file, *([each.document, each.config] for each in environments)]):
            self._link_neighbour(text)

    def write_environment(self, environment: str, text: str) -> None:
        files.write(self.folder / f"Pulumi.{environment}.yaml", text)

    def _complete(self, file: EnvironmentFile) -> None:
        """Add to the file the settings that come from Pulumi.yaml or from JSON text, and tell it the merged ones."""
        project = Project(self._project)
        try:
            written = project.written(file.environment)
        except Refused:  # the rehearsal will report the same error
            return
        if not (merged := project.merged(file.environment)).problems:
            file.merged = merged.settings
        if written.problems or written.plain_secrets:  # rewriting would hide an ambiguous value
            return
        name, own = project.manifest()["name"], read_yaml(project.settings_file(file.environment)).get("config") or {}
        keys = {full_key(key, name): key for key in own}
        for setting, value in decoded({key: engine_text(one) for key, one in written.ours.items()})[0].items():
            key = keys.get(PREFIX + setting, PREFIX + setting)
            if key not in own or (isinstance(value, dict | list) and own[key] != value):
                file.document["config"] = file.document.get("config") or {}
                file.document["config"][key] = documents.quoted(value)

    def _project_file(self) -> documents.Document:
        path = self._project / PROJECT_FILE
        document = documents.load(path)
        if "stackConfigDir" in document:
            raise SandboxError(
                f"{path}: the sandbox does not support stackConfigDir. Keep the stacks' files beside it."
            )
        document.pop("backend", None)
        runtime = document.get("runtime")
        if isinstance(runtime, dict) and isinstance(options := runtime.get("options"), dict):
            # Either would choose an interpreter other than ours.
            options.pop("virtualenv", None)
            if "toolchain" in options:
                options["toolchain"] = "pip"
        config = document.get("config") or {}
        for key in [key for key in config if setting_name(key) == "kubeconfig"]:
            del config[key]
        return document

    def _remove_deleted(self, environments: set[str]) -> None:
        for entry in self.folder.iterdir():
            original = self._project / entry.name
            if match := _ENVIRONMENT_FILE.fullmatch(entry.name):
                deleted = match[1] not in environments
            else:
                deleted = entry.is_symlink() and entry.readlink() == original and not os.path.lexists(original)
            if deleted:
                entry.unlink()

    def _link_neighbour(self, text: str) -> None:
        """If `text` is a relative path that leaves the project, link it so that it resolves from the copy too."""
        if not os.path.normpath(text).startswith("../"):
            return
        target = Path(os.path.normpath(self._project / text))
        for step in (*reversed(target.parents), target):
            if not self._project.is_relative_to(step):
                if os.path.lexists(step):
                    self._link(step)
                return

    def _link(self, original: Path) -> None:
        path = self._mirrored(original)
        # A rehearsal may have created a folder of that name first, as Python does with __pycache__.
        if path.is_symlink() or not path.is_dir():
            files.link(path, original)

    def _mirrored(self, path: Path) -> Path:
        return self._root / path.relative_to(path.anchor)
