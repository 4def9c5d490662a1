"""The Pulumi SDKs' private names: where they may be used, which versions are allowed, and that each still works."""

import ast
import inspect
import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pkgutil import resolve_name
from types import ModuleType

import pulumi
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from pulumi import automation
from pulumi.runtime import rpc
from pulumi_policy.proxy import UnknownValueError, unknown_checking_proxy

from ranchstack.automation import Project
from ranchstack.automation.placeholders import Placeholders
from ranchstack.automation.pulumi_cli import markers, mocks
from ranchstack.automation.pulumi_cli.engine import Engine, cli_message
from ranchstack.automation.pulumi_cli.sdk_stack import open_stack
from ranchstack.program.stacks import StackId
from tests.support.engine_events import MASKED, UNKNOWN
from tests.support.settings import ROOT

PUBLIC_MODULES = ("pulumi", "pulumi.automation", "pulumi.log", "pulumi.runtime", "pulumi_policy")
WRAPPERS = "ranchstack/automation/pulumi_cli/"
# The policy pack imports nothing else of ranchstack, and the SDK has no public name for this error.
EXCEPTIONS = {"policies/pack.py": {"pulumi_policy.proxy.UnknownValueError"}}


def sdk_names(source):
    """Yield the dotted name of everything that `source` imports from the SDKs or reads from their modules."""
    nodes, imported = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    imported = {local: name for local, name in imported.items() if name.partition(".")[0] in PUBLIC_MODULES}
    yield from imported.values()
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in imported and rest.replace(".", "").isidentifier():
                yield f"{imported[first]}.{rest}"


def is_public(name):
    if name in PUBLIC_MODULES:
        return True
    module = max((one for one in PUBLIC_MODULES if name.startswith(f"{one}.")), key=len)
    member, *attributes = name.removeprefix(f"{module}.").split(".")
    holder = resolve_name(module)
    listed = member in getattr(holder, "__all__", dir(holder)) and not isinstance(getattr(holder, member), ModuleType)
    return listed and not any(part.startswith("_") and not part.endswith("__") for part in (member, *attributes))


def private_names(source):
    return {name for name in sdk_names(source) if not is_public(name)}


@pytest.fixture(scope="module")
def private_names_by_file():
    # pathlib does not follow the links from ranchstack/ to the two other packages.
    files = [file for folder in ("ranchstack", "components", "policies") for file in (ROOT / folder).rglob("*.py")]
    sources = {file.relative_to(ROOT).as_posix(): file.read_text() for file in files}
    return {file: names for file, text in sources.items() if "pulumi" in text and (names := private_names(text))}


@pytest.mark.parametrize(
    "source",
    [
        "from pulumi.runtime import rpc",
        "from pulumi.runtime.settings import SETTINGS",
        "from pulumi.automation.errors import create_command_error",
        "import pulumi.runtime.config",
        "import pulumi as sdk\nsdk.runtime.settings.get_stack()",
        "from pulumi import Output\nOutput._is_known",
    ],
)
def test_a_private_name_is_recognised(source):
    assert private_names(source)


def test_only_the_wrappers_use_private_names(private_names_by_file):
    assert {file: names for file, names in private_names_by_file.items() if not file.startswith(WRAPPERS)} == EXCEPTIONS


def test_every_private_name_that_is_used_exists(private_names_by_file):
    names = set().union(*private_names_by_file.values())
    assert "pulumi.automation._stack.StackInitMode.SELECT" in names
    for name in names:
        resolve_name(name)


@pytest.mark.parametrize("package", ["pulumi", "pulumi-policy"])
def test_only_the_tested_minor_version_can_be_installed(package):
    dependencies = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    [allowed] = [one.specifier for one in dependencies if one.name == package]
    tested = Version(metadata.version(package))
    minors = [f"{tested.major}.{tested.minor - 1}.99", str(tested), f"{tested.major}.{tested.minor + 1}.0"]
    assert list(allowed.filter([*minors, f"{tested.major + 1}.0.0"])) == [str(tested)]


def test_the_markers_are_those_that_the_engine_writes():
    assert markers.UNKNOWN == UNKNOWN
    assert markers.is_secret(MASKED)
    assert not markers.is_secret({"ciphertext": "[secret]"})
    assert markers.plaintext_secret("a") | {"ciphertext": "[secret]"} == MASKED | {"plaintext": '"a"'}
    assert markers.is_secret(rpc.wrap_rpc_secret("a"))


def test_the_engine_takes_the_arguments_of_the_class_that_it_replaces():
    assert list(inspect.signature(Engine.run).parameters) == list(
        inspect.signature(automation.PulumiCommand.run).parameters
    )


def engine_with(script, folder):
    (folder / "pulumi").write_text(f'#!/bin/sh\nshift\n[ "$1" = version ] && echo v3.125.0 && exit\n{script}\n')
    (folder / "pulumi").chmod(0o700)
    return Engine({"PATH": str(folder)})


def test_a_failed_command_raises_the_sdks_error_with_the_clis_message(tmp_path):
    engine = engine_with("echo noise; echo 'error: no stack named a found' >&2; exit 255", tmp_path)
    with pytest.raises(automation.StackNotFoundError) as raised:
        engine.run(["stack", "export"], str(tmp_path), {})
    assert cli_message(raised.value) == "no stack named a found"


@pytest.mark.parametrize("operation", ["up", "destroy"])
def test_a_run_starts_one_command_and_selects_no_stack(tmp_path, operation):
    event = json.dumps({"sequence": 0, "timestamp": 0, "cancelEvent": {}})
    script = f"echo $1 >> commands\nwhile shift; do [ \"$1\" = --event-log ] && echo '{event}' > $2 && exit; done"
    events = []
    getattr(open_stack("a", tmp_path, {}, engine_with(script, tmp_path)), operation)(on_event=events.append)
    assert (tmp_path / "commands").read_text().split() == [operation]
    assert len(events) == 1


def test_the_mocks_see_options_secrets_config_and_transformations():
    recorder, config, changed = mocks.Recorder("dev", Placeholders()), mocks.Config({"my:pin": "1"}, ["my:pin"]), []

    def program():
        config.install()
        inputs = {"pin": pulumi.Config("my").require_secret("pin")}
        pulumi.CustomResource("my:index:Safe", "safe", inputs, pulumi.ResourceOptions(protect=True))
        changed.append(recorder.has_stack_wide_changes(0))
        pulumi.runtime.register_stack_transformation(lambda args: None)
        changed.append(recorder.has_stack_wide_changes(0))

    with ThreadPoolExecutor(1) as pool:  # it replaces its thread's event loop
        pool.submit(mocks.record, Project(ROOT).load("dev"), StackId("dev"), recorder, program).result()
    [safe] = recorder.registrations
    assert (safe.urn, safe.protect) == ("urn:pulumi:dev::ranchstack::my:index:Safe::safe", True)
    assert markers.is_secret(safe.wire_inputs["pin"])
    assert (config.has_given_secret, changed) == (True, [False, True])


def test_the_policy_sdk_raises_its_own_error_for_an_unknown_value():
    with pytest.raises(UnknownValueError):
        unknown_checking_proxy({"version": UNKNOWN})["version"]
