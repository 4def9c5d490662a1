"""A project folder, read without the engine. Nothing is decrypted."""

import os
import re
from copy import deepcopy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ranchstack.components import reading
from ranchstack.components.errors import Problem, Refused

from . import secret_rules
from .environment import Environment
from .includes import Includes
from .inputs import UNDECRYPTED, read_document
from .keys import UNSET
from .merging import Merged, merge
from .origins import Origin, Source
from .own_code import has_own_code
from .settings import NAMESPACE, SECRETS
from .validation import checked_environment
from .written import Written, as_settings, engine_text, nested_secret, read_config, secret_paths

_MANIFEST = "Pulumi.yaml"
_ENVIRONMENT_FILE = re.compile(r"Pulumi\.([A-Za-z0-9_-]+)\.yaml")


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def around(cls, folder: Path) -> "Project":
        """Return the project whose program runs in `folder`, which Pulumi.yaml's `main` can put below its own."""
        above = (one for one in (folder, *folder.absolute().parents) if (one / _MANIFEST).exists())
        return cls(next(above, folder))

    @property
    def exists(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    @property
    def program(self) -> Path:
        """The file that the engine runs. It runs it in that file's folder, so the settings' paths start there."""
        main = self.folder / self._option("main")
        return main if main.is_file() else main / "__main__.py"

    @property
    def has_own_code(self) -> bool:
        return has_own_code(self.program)

    def environments(self) -> list[str]:
        names = (_ENVIRONMENT_FILE.fullmatch(path.name) for path in self._settings_folder.glob("Pulumi.*.yaml"))
        return sorted(name[1] for name in names if name)

    def settings_file(self, stack: str) -> Path:
        return self._settings_folder / f"Pulumi.{stack}.yaml"

    def manifest(self) -> dict[str, Any]:
        return dict(self._manifest().value)

    def require_environment(self, name: str) -> None:
        self.manifest()
        if name not in self.environments():
            known = ", ".join(self.environments()) or "none yet"
            raise Refused.because(name, f"is not an environment. Each has a Pulumi.<name>.yaml; here: {known}.")

    def written(self, stack: str) -> Written:
        """Return the config that the engine would read for `stack`, valid or not. Its file may be missing."""
        path = self.settings_file(stack)
        document = _read(path) if path.exists() else reading.Document({})
        if not isinstance(document.value.get("config") or {}, dict):
            raise Refused.because(path.name, f"config must be a map of keys that start with {NAMESPACE}:.")
        return read_config(document, self._manifest(), has_own_code=self.has_own_code)

    def load(self, name: str) -> Environment:
        """Return the environment `name`, or raise `Refused` with all that is wrong with it."""
        self.require_environment(name)
        if os.path.relpath(self.program, self.folder).startswith("../"):
            raise Refused.because(_MANIFEST, "its `main` is outside the project. Move the program into its folder.")
        written = self.written(name)
        secrets = {key: UNDECRYPTED for key in SECRETS if engine_text(written.ours.get(key))}
        ours = {key: value for key, value in written.ours.items() if key not in secrets}
        config, problems = as_settings(ours)
        problems += [*written.problems, *written.plain_secrets, *map(nested_secret, secret_paths(ours))]
        merged = self.merge(name, config, written)
        problems += merged.origins.explained(self._promotion_problems(name, merged.settings.get("promoteFrom")))
        return environment_of(name, self.manifest()["name"], self.program.parent, merged, secrets, problems)

    def merged(self, name: str) -> Merged:
        """Return the environment's settings with its included files and templates, valid or not, and no secrets."""
        written = self.written(name)
        config, _ = as_settings({key: value for key, value in written.ours.items() if key not in SECRETS})
        return self.merge(name, config, written)

    def merge(self, name: str, config: dict[str, Any], written: Written) -> Merged:
        """Merge `config`, which is what the engine has for the environment, over the files that it includes."""
        own = Source(deepcopy(config) if written.from_manifest else dict(config), self._origin(name))
        shared = Source(_moved_out(own.value, written.from_manifest), Origin(_MANIFEST))
        includes = Includes([self.folder, self._settings_folder])
        includes.add(shared, self.folder)
        includes.add(own, self._settings_folder)
        merged = merge([*includes.sources, shared, own], name)
        # Whatever else is wrong may only follow from a file that was left out.
        return replace(merged, problems=includes.problems, is_cut_short=True) if includes.problems else merged

    def _origin(self, name: str) -> Origin:
        return Origin(os.path.relpath(self._settings_folder / f"Pulumi.{name}.yaml", self.folder))

    def require_encrypted_secrets(self, name: str) -> None:
        """Refuse a secret in plain text. The engine copies the settings into the history of every run."""
        if problems := self.written(name).plain_secrets:
            raise Refused(problems)

    def _promotion_problems(self, name: str, source: Any) -> list[Problem]:
        """The source needs no file here, since its versions come from the backend. So only a near miss is sure."""
        if source == name:
            return [Problem("promoteFrom", f"names this environment itself. Remove it, or write {UNSET} if inherited.")]
        others = [one for one in self.environments() if one != name]
        if isinstance(source, str) and source not in others and (near := get_close_matches(source.lower(), others)):
            return [Problem("promoteFrom", f"{source!r} is not an environment. Did you mean {near[0]}?")]
        return []

    @property
    def _settings_folder(self) -> Path:
        return self.folder / (self._option("stackConfigDir") or self._option("config"))

    def _option(self, name: str) -> str:
        value = read_yaml(self.folder / _MANIFEST).get(name) if self.exists else None
        return value if isinstance(value, str) else ""

    def _manifest(self) -> reading.Document:
        if not self.exists:
            fix = "Go to a project, name one with -C, or create one with `ranchstack init DIR`."
            raise Refused.because(_MANIFEST, f"there is none in {self.folder}. {fix}")
        if (self.folder / "Pulumi.json").exists():
            raise Refused.because("Pulumi.json", f"Pulumi would read it in place of {_MANIFEST}. Remove it.")
        manifest = _read(self.folder / _MANIFEST)
        if not isinstance(manifest.value.get("name"), str):
            raise Refused.because(_MANIFEST, "it names no project. Add a line such as `name: platform`.")
        return manifest


def environment_of(
    name: str, project: str, folder: Path, merged: Merged, secrets: dict[str, str], problems: list[Problem]
) -> Environment:
    """Check the environment. A setting that has one of `problems` gets no other, which would only follow from it."""
    named = {problem.setting for problem in problems}
    if merged.problems:
        raise Refused([*dict.fromkeys(problems), *(one for one in merged.problems if one.setting not in named)])
    # The engine hands over a top-level scalar as text, so one from any other file must be read the same way.
    config = {key: one if isinstance(one, dict | list) else engine_text(one) for key, one in merged.settings.items()}
    try:
        environment = checked_environment(
            name=name, project=project, folder=folder, config=config, secrets=secrets, problems=problems
        )
    except Refused as refusal:
        others = [problem for problem in refusal.problems if problem.setting not in named]
        raise Refused([*dict.fromkeys(problems), *merged.origins.explained(others)]) from None
    if unused := [
        Problem(problem.setting, f"{problem.message} It is in {template.origin}.")
        for path, template in merged.templates
        for problem in secret_rules.in_template(template.value, path)
    ]:
        raise Refused(unused)
    return replace(environment, origins=merged.origins, merge_warnings=merged.warnings)


def _moved_out(config: dict[str, Any], places: list[reading.Place]) -> dict[str, Any]:
    """Take the settings at `places` out of `config`, and return them. An `$unset` stays, and gets a key to drop."""
    moved: dict[str, Any] = {}
    for *parents, last in places:
        source: Any = config
        for parent in parents:
            source = source.get(parent) if isinstance(source, dict) else None
        if isinstance(source, dict) and last in source:
            target: Any = moved
            for parent in parents:
                target = target.setdefault(parent, {})
            target[last] = [] if source[last] == UNSET else source.pop(last)
    return moved


def read_yaml(path: Path) -> dict[str, Any]:
    return dict(_read(path).value)


def _read(path: Path) -> reading.Document:
    try:
        return read_document(path)
    except ValueError as error:
        raise Refused.because(path.name, str(error)) from None
