"""A project folder, read without the engine. Nothing is decrypted."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ranchstack.components.errors import Problem, Refused

from .environment import Environment, checked_environment
from .inputs import SEALED, read_text
from .settings import NAMESPACE, SECRETS, how_to_set

MAX_YAML_VALUES = 200_000
_ENVIRONMENT_FILE = re.compile(r"Pulumi\.([A-Za-z0-9_-]+)\.yaml")


def nested_secret(setting: str) -> Problem:
    known = ", ".join(SECRETS)
    return Problem(
        setting, f"a secret here would reach the state in plain text. Secrets are the top-level keys {known}."
    )


def plain_secret(name: str) -> Problem:
    return Problem(
        name,
        f"is a secret, but is written in plain text. Remove it, and set it with {how_to_set(name)}. "
        "Rotate it if it was ever committed or deployed: git and the stack's history keep the text.",
    )


@dataclass(frozen=True)
class Project:
    folder: Path

    def environments(self) -> list[str]:
        names = (_ENVIRONMENT_FILE.fullmatch(path.name) for path in self.folder.glob("Pulumi.*.yaml"))
        return sorted(name[1] for name in names if name)

    def settings_file(self, stack: str) -> Path:
        return self.folder / f"Pulumi.{stack}.yaml"

    def manifest(self) -> dict[str, Any]:
        path = self.folder / "Pulumi.yaml"
        if not path.exists():
            cure = "Go to a project, name one with -C, or make one with `ranchstack init DIR`."
            raise Refused.because("Pulumi.yaml", f"there is none in {self.folder}. {cure}")
        manifest = read_yaml(path)
        if not isinstance(manifest.get("name"), str):
            raise Refused.because("Pulumi.yaml", "it names no project. Add a line such as `name: platform`.")
        return manifest

    def require_environment(self, name: str) -> None:
        self.manifest()
        if name not in self.environments():
            known = ", ".join(self.environments()) or "none yet"
            raise Refused.because(name, f"is not an environment. Each has a Pulumi.<name>.yaml; here: {known}.")

    def load(self, name: str) -> Environment:
        """The environment `name`, or `Refused` with all that is wrong with it."""
        self.require_environment(name)
        manifest = self.manifest()
        config, problems = self._config(name)
        problems += _plain_secrets(config)
        secrets = {key: SEALED for key in SECRETS if config.pop(key, None)}
        problems += map(nested_secret, _secret_paths(config))
        return checked_environment(
            name=name, project=manifest["name"], folder=self.folder, config=config, secrets=secrets, problems=problems
        )

    def require_encrypted_secrets(self, name: str) -> None:
        """Refuse a secret in plain text. The engine copies the settings into the history of every run."""
        if problems := _plain_secrets(self._config(name)[0]):
            raise Refused(problems)

    def _config(self, name: str) -> tuple[dict[str, Any], list[Problem]]:
        path = self.settings_file(name)
        written = read_yaml(path).get("config") or {}
        if not isinstance(written, dict):
            raise Refused.because(path.name, f"config must be a map of keys that start with {NAMESPACE}:.")
        return _own_keys(written, self.manifest()["name"])


def _plain_secrets(config: dict[str, Any]) -> list[Problem]:
    return [plain_secret(key) for key in SECRETS if config.get(key) and list(_secret_paths(config[key])) != [""]]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = YAML(typ="safe").load(read_text(path)) or {}
        if next(islice(_nodes(document), MAX_YAML_VALUES, None), None):
            raise ValueError(f"with its aliases it holds more than the limit of {MAX_YAML_VALUES} values. Use fewer.")
        # Through JSON, as the engine hands it to the program: keys become text, and so do dates.
        document = json.loads(json.dumps(document, default=str))
    except MarkedYAMLError as error:
        # The library's own text quotes the lines around the fault, which may hold a secret.
        fault = re.sub(r" with value .*", "", str(error.problem), flags=re.DOTALL)
        raise Refused.because(path.name, f"line {error.problem_mark.line + 1} is not valid YAML: {fault}.") from None
    except (YAMLError, TypeError, RecursionError):
        raise Refused.because(
            path.name, "this is not plain YAML text. Remove control characters and odd keys."
        ) from None
    except ValueError as error:
        raise Refused.because(path.name, str(error)) from None
    if not isinstance(document, dict):
        raise Refused.because(path.name, "this must be a map of keys, as in the files that `ranchstack init` writes.")
    return document


def _nodes(data: Any) -> Iterator[bool]:
    yield True
    for inner in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _nodes(inner)


def _own_keys(written: dict[str, Any], project: str) -> tuple[dict[str, Any], list[Problem]]:
    config, problems = {}, []
    for full_key, value in written.items():
        namespace, _, key = full_key.rpartition(":")
        # Pulumi files a key without a namespace under the project's name.
        if (namespace or project) == NAMESPACE:
            config[key] = value
        elif namespace in ("", project):
            problems.append(Problem(full_key, f"ranchstack does not read this key. Write it as {NAMESPACE}:{key}."))
    return config, problems


def _secret_paths(data: Any, path: str = "") -> Iterator[str]:
    if isinstance(data, dict) and data.keys() == {"secure"}:
        yield path
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _secret_paths(value, f"{path}.{key}" if path else str(key))
