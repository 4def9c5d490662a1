"""The environment as the engine hands it to the program."""

import contextlib
import json
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import config as engine_config

from ranchstack.components.errors import Refused

from . import ambient, layers
from .environment import Environment, checked_environment
from .layers import StackId
from .project import nested_secret, plain_secret
from .settings import NAMESPACE, SECRETS


def configured_environment(stack: StackId) -> Environment:
    prefix = f"{NAMESPACE}:"
    texts = {
        key.removeprefix(prefix): text for key, text in engine_config.get_config_env().items() if key.startswith(prefix)
    }
    if not texts:
        raise Refused.because(
            str(stack),
            f"this stack has no settings. Add `--config-file Pulumi.{stack.environment}.yaml`, or run "
            f"`ranchstack preview {stack.environment}` once: it links each stack's file to that one.",
        )
    secrets = {name: texts.pop(name) for name in SECRETS if name in texts}
    problems = [nested_secret(key) for key in texts if engine_config.is_config_secret(prefix + key)]
    problems += [plain_secret(name) for name in secrets if not engine_config.is_config_secret(prefix + name)]
    if problems:  # on their own: any further message could quote one
        raise Refused(problems)
    environment = checked_environment(
        name=stack.environment,
        project=pulumi.get_project(),
        folder=Path.cwd(),
        config={key: _decoded(text) for key, text in texts.items()},
        secrets=secrets,
        problems=ambient.problems(),
    )
    known = layers.stacks(environment.name, environment.settings)
    if stack not in known:
        layout, names = environment.settings.layout, ", ".join(map(str, known))
        raise Refused.because("layout", f"is {layout}, which has no stack {stack}. The stacks are: {names}.")
    return environment


def _decoded(text: str) -> Any:
    """The engine hands over maps as JSON, and every other value as text."""
    with contextlib.suppress(ValueError):
        if text.startswith(("{", "[")):
            return json.loads(text)
    return text
