"""What the program checks of its own stack before anything else, under plain `pulumi` too."""

import asyncio
import contextvars
import json
from concurrent.futures import ThreadPoolExecutor

import pulumi
import pytest

from ranchstack.components import Refused
from ranchstack.program import request
from ranchstack.program.config import passphrase
from ranchstack.program.main import main
from ranchstack.program.stacks import StackId
from tests.support.settings import sample, write_project

DEV = StackId("dev")


class Answering(pulumi.runtime.Mocks):
    """It answers every stack reference with the same outputs."""

    def __init__(self, outputs):
        self.outputs, self.types = outputs, []

    def new_resource(self, args):
        self.types.append(args.typ)
        return args.name, {"outputs": self.outputs}

    def call(self, args):
        return {}


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Run the program, which must refuse before its first resource, and return its problem."""
    monkeypatch.chdir(write_project(tmp_path, dev=sample()))

    def run(outputs, owner="organization", **changes):
        config = {key: one if isinstance(one, str) else json.dumps(one) for key, one in sample(**changes).items()}
        monkeypatch.setenv("PULUMI_CONFIG", json.dumps({f"ranchstack:{key}": text for key, text in config.items()}))
        mocks = Answering(outputs)

        async def program():
            pulumi.runtime.set_mocks(mocks, "ranchstack", "dev", preview=True, organization=owner)
            await main()

        with pytest.raises(Refused) as raised, ThreadPoolExecutor(1) as pool:
            pool.submit(contextvars.Context().run, asyncio.run, program()).result()
        assert mocks.types == ["pulumi:pulumi:StackReference"]
        [problem] = raised.value.problems
        return str(problem)

    return run


def test_an_empty_answer_for_a_stack_that_has_outputs_is_no_first_deployment(refusal, monkeypatch):
    for name, value in request.with_outputs(DEV).items():
        monkeypatch.setenv(name, value)
    assert refusal({}).startswith("dev: the backend did not return this stack's outputs")


def test_nor_is_an_answer_with_unknown_values(refusal):
    assert refusal({"rancherUrl": pulumi.UNKNOWN}).startswith("dev: the backend did not return this stack's outputs")


def test_a_stack_of_another_organization_is_refused(refusal):
    said = refusal({}, owner="zoe", organization="acme")
    assert said == "organization: is acme, but this stack is in zoe. Use `--stack acme/dev`."


@pytest.mark.parametrize(
    ("environ", "empty"),
    [
        ({}, False),
        ({"PULUMI_CONFIG_PASSPHRASE": ""}, True),
        ({"PULUMI_CONFIG_PASSPHRASE": "", "PULUMI_CONFIG_PASSPHRASE_FILE": "word"}, True),
        ({"PULUMI_CONFIG_PASSPHRASE": "word", "PULUMI_CONFIG_PASSPHRASE_FILE": "blank"}, False),
        ({"PULUMI_CONFIG_PASSPHRASE_FILE": "blank"}, True),
        ({"PULUMI_CONFIG_PASSPHRASE_FILE": "word"}, False),
        ({"PULUMI_CONFIG_PASSPHRASE_FILE": ""}, False),
        ({"PULUMI_CONFIG_PASSPHRASE_FILE": "missing"}, False),
    ],
)
def test_the_passphrase_is_read_as_the_engine_reads_it(tmp_path, environ, empty):
    (tmp_path / "blank").write_text("\n")
    (tmp_path / "word").write_text("word\n")
    assert passphrase.is_empty(environ, tmp_path) is empty
