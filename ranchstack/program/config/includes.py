"""Reads the files that `ranchstack:include` names. The engine knows nothing of them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ranchstack.components.errors import Problem
from ranchstack.components.reading import MAX_BYTES, Document

from .inputs import read_document
from .keys import INCLUDE, NAMES, PREFIX, UNSET, overindented
from .origins import Origin, Source
from .settings import SECRETS, how_to_set
from .written import ambiguous, anchor_holders, as_settings, is_secure, secret_paths

MAX_FILES = 50
MAX_DEPTH = 8

_PULUMIS_OWN = re.compile(r"Pulumi(\..+)?\.(yaml|yml|json)")
_MOVE = "Move it to each environment's own file."
_OF_ONE_ENVIRONMENT = {
    "versions": "it would upgrade every environment at once",
    "disposable": "it would remove the protection of every environment at once",
    "adopt": "a resource belongs to one environment",
}


class _OverLimit(Exception):
    """No further file is read."""


class Includes:
    """Collects included files, lowest first. One that is reached twice counts the first time."""

    def __init__(self, pulumis_folders: Iterable[Path]) -> None:
        """`pulumis_folders` are those that hold Pulumi.yaml and the environments' files."""
        self._pulumis_folders = [folder.resolve() for folder in pulumis_folders]
        self._seen: set[Path] = set()
        self._size = 0
        self.sources: list[Source] = []
        self.problems: list[Problem] = []

    def add(self, source: Source, folder: Path) -> None:
        """Take `include` out of the settings of a file in `folder`, and read the files that it names."""
        try:
            self._add(source, folder, {})
        except _OverLimit as error:
            self.problems.append(Problem(INCLUDE, str(error)))

    def _add(self, source: Source, folder: Path, chain: dict[Path, Origin]) -> None:
        value = source.value.pop(INCLUDE, UNSET)
        names = [] if value == UNSET else value if isinstance(value, list) else [value]
        if not all(isinstance(name, str) and name and name.isprintable() for name in names):
            self._refuse(source.origin, INCLUDE, "this must be a list of paths, such as [shared/company.yaml].")
            return
        for name in dict.fromkeys(names):
            path = Path(os.path.realpath(folder / name))
            origin = Origin(os.path.normpath(Path(source.origin.file).parent / name))
            if path in chain:
                cycle = " -> ".join(map(str, [*list(chain.values())[list(chain).index(path) :], origin]))
                self._refuse(source.origin, INCLUDE, f"the files form a cycle: {cycle}. Remove one link.")
            elif path not in self._seen:
                self._seen.add(path)
                if len(self._seen) > MAX_FILES:
                    raise _OverLimit(f"it reaches more than the limit of {MAX_FILES} files. Use fewer.")
                if len(chain) == MAX_DEPTH:
                    raise _OverLimit(f"{origin} is nested deeper than the limit of {MAX_DEPTH} files. Flatten them.")
                if fault := self._fault(path):
                    self._refuse(source.origin, INCLUDE, f"{name} {fault}")
                elif included := self._read(path, origin):
                    self._add(included, path.parent, {**chain, path: origin})
                    self.sources.append(included)

    def _fault(self, path: Path) -> str | None:
        if path.parent in self._pulumis_folders and _PULUMIS_OWN.fullmatch(path.name):
            return (
                "is named as Pulumi's own files are, so it counts as an environment or as the project. "
                "Move the shared settings to a file such as shared/company.yaml."
            )
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
            return f"is not a file: there is none at {path}. The path starts at the folder of the file that names it."
        return None

    def _read(self, path: Path, origin: Origin) -> Source | None:
        try:
            document = read_document(path)
        except ValueError as error:
            self.problems.append(Problem(origin.file, str(error)))
            return None
        # With sorted keys, as the engine hands over the settings of its own files.
        text = json.dumps(document.value, sort_keys=True, ensure_ascii=False)
        self._size += len(text)
        if self._size > MAX_BYTES:
            raise _OverLimit(f"its files hold more than the limit of {MAX_BYTES // 1024} KiB of settings together.")
        config = json.loads(text).get("config") or {}
        if not isinstance(config, dict):
            self._refuse(origin, "config", f"this must be a map of keys that start with {PREFIX}.")
            return None
        ours = {key.removeprefix(PREFIX): value for key, value in config.items() if key.startswith(PREFIX)}
        shareable = {name: value for name, value in ours.items() if name not in (*SECRETS, *_OF_ONE_ENVIRONMENT)}
        settings, problems = as_settings(shareable)
        problems += [*overindented(list(config.values())), *ambiguous(document, "", in_manifest=False)]
        for problem in [*_misplaced(document, config), *_unshareable(ours, settings)]:
            self._refuse(origin, problem.setting, problem.message)
        self.problems += [Problem(one.setting, f"{one.message} It comes from {origin}.") for one in problems]
        return Source(settings, origin)

    def _refuse(self, origin: Origin, setting: str, message: str) -> None:
        self.problems.append(Problem(setting, f"in {origin}, {message}"))


def _misplaced(document: Document, config: dict[str, Any]) -> Iterator[Problem]:
    allowed = {"config", *anchor_holders(document)}
    for key in document.value:
        if key not in allowed:
            fix = (
                "Indent it under config." if key.startswith(PREFIX) else f"Its settings are {PREFIX}NAME under config."
            )
            yield Problem(key, f"nothing reads a key outside config. {fix}")
    for key in config:
        if not key.startswith(PREFIX):
            name = key.rpartition(":")[2]
            fix = f"Write it as {PREFIX}{name}." if name in NAMES else "Move it to Pulumi.yaml, or to each environment."
            yield Problem(key, f"only {PREFIX} keys are read, since Pulumi never sees an included file. {fix}")


def _unshareable(ours: dict[str, Any], settings: dict[str, Any]) -> Iterator[Problem]:
    for name, value in ours.items():
        if name in _OF_ONE_ENVIRONMENT:
            yield Problem(name, f"this cannot be shared: {_OF_ONE_ENVIRONMENT[name]}. {_MOVE}")
        elif name in SECRETS:
            rotate = "" if is_secure(value) else " Rotate it if it was ever committed."
            yield Problem(
                name, f"a secret cannot be shared. Set it in each environment with {how_to_set(name)}.{rotate}"
            )
    for setting in secret_paths(settings):
        yield Problem(setting, "nothing would decrypt this. Secrets are top-level keys of an environment's own file.")
