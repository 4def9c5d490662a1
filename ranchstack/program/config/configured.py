"""The environment as the engine hands it to the program."""

import os
from pathlib import Path
from typing import Any

import pulumi

from ranchstack.components.errors import Problem, Refused

from .. import interpreter
from ..stacks import StackId, stacks_of
from . import ambient
from .environment import Environment
from .keys import PREFIX, near_misses
from .project import Project, environment_of
from .settings import SECRETS
from .written import Written, decoded, engine_text, nested_secret, plain_secret


def configured_environment(stack: StackId) -> Environment:
    config, project = pulumi.runtime.get_config_env(), Project.around(Path.cwd())
    texts = {key.removeprefix(PREFIX): text for key, text in config.items() if key.startswith(PREFIX)}
    if not texts:
        raise Refused.because(
            str(stack),
            f"this stack has no settings. Add `--config-file Pulumi.{stack.environment}.yaml`, or run "
            f"`ranchstack preview {stack.environment}` once: it links each stack's file to that one.",
        )
    encrypted = {name for name in texts if pulumi.runtime.is_config_secret(PREFIX + name)}
    secrets = {name: texts.pop(name) for name in SECRETS if name in encrypted or texts.get(name)}
    problems = [nested_secret(name) for name in texts if name in encrypted]
    problems += [plain_secret(name) for name in secrets if name not in encrypted]
    if problems:  # on their own: any further message could quote one
        raise Refused(problems)
    settings, problems = decoded(texts)
    # The engine has resolved the scalars and dropped the stray keys by now, so only the files still show them.
    written = Written()
    if project.exists:
        written = project.written(str(stack) if project.settings_file(str(stack)).exists() else stack.environment)
        problems += [*written.problems, *written.plain_secrets] or _imported(written, settings)
    named = {problem.setting for problem in problems}
    strays = near_misses(config, pulumi.get_project(), has_own_code=True)
    problems += [stray for stray in strays if not {stray.setting, stray.setting.partition(":")[2]} & named]
    problems += ambient.problems()
    merged = project.merge(stack.environment, settings, written)
    environment = environment_of(stack.environment, pulumi.get_project(), Path.cwd(), merged, secrets, problems)
    known = stacks_of(environment.name, environment.settings)
    if stack not in known:
        layout, names = environment.settings.layout, ", ".join(map(str, known))
        raise Refused.because("layout", f"is {layout}, which has no stack {stack}. The stacks are: {names}.")
    return environment


def _imported(written: Written, settings: dict[str, Any]) -> list[Problem]:
    """Our commands choose the stacks and ask for consent by the files, so ESC must not add a setting behind them."""
    if not written.imports_esc or interpreter.VARIABLE not in os.environ:
        return []
    in_files, _ = decoded({name: engine_text(value) for name, value in written.ours.items()})
    message = "comes from an ESC environment, which ranchstack's commands cannot read. Write it in the settings file."
    return [Problem(name, message) for name, value in settings.items() if in_files.get(name) != value]
