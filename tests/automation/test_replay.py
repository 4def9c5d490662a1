"""A project's functions may be skipped only while a replay against the state asks for what it asked for before."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ranchstack.automation import Project
from ranchstack.automation.own_program import OwnProgram
from ranchstack.automation.replay import replay
from ranchstack.program.stacks import Part, StackId
from tests.support.settings import SECRET, example, write_project

DEV = StackId("dev")
THING = "tls:index/thing:Thing"
OUTPUTS = {"rancherUrl": "https://r", "rancherToken": "token-a:secret", "rancherCaCertificate": ""}
PROGRAM = """
import os, pathlib, pulumi
from ranchstack.program import run

{beside}
def thing(layer, name, options=None, type_="tls:index/thing:Thing", **inputs):
    return pulumi.CustomResource(type_, name, inputs, layer.options.merge(options))

def provided(package):
    return pulumi.ResourceOptions(provider=pulumi.ProviderResource(package, "mine"))

async def more(layer):
    first = thing(layer, "first", serial=None)
    {line}

run(extend={{"rancher": more}})
"""


@pytest.fixture
def replayed(tmp_path, monkeypatch):
    def in_a_thread(program, task, environ):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(task, program).result()

    def replayed(line="", beside="", outputs=OUTPUTS, secret="1234", stored=("first",)):
        (tmp_path / "__main__.py").write_text(PROGRAM.format(line=line, beside=beside))
        state = [
            {"type": "pulumi:pulumi:Stack", "urn": "urn::stack", "outputs": outputs},
            *(
                {
                    "type": THING,
                    "urn": f"urn:pulumi:dev::p::{THING}::{name}",
                    "id": "1",
                    "outputs": {"serial": "stored"},
                }
                for name in stored
            ),
        ]
        return replay(Project(tmp_path).load("dev"), {DEV: state}, {}, {"mine:pin": secret}, {}).get(DEV)

    write_project(tmp_path, dev=example("imported"))
    with (tmp_path / "Pulumi.dev.yaml").open("a") as file:
        file.write(f"  mine:pin: {SECRET}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(OwnProgram, "in_another_process", in_a_thread)
    return replayed


READERS = {
    "variable": "thing(layer, 'b', size=os.environ['SIZE'])",
    "file": "thing(layer, 'b', size=pathlib.Path('size').read_text())",
    "asset": "thing(layer, 'b', code=pulumi.FileAsset('size'))",
    "callback": "thing(layer, 'b', size=first.serial.apply(lambda serial: serial == 'stored' and os.environ['SIZE']))",
    "option": "thing(layer, 'b', pulumi.ResourceOptions(retain_on_delete=os.environ['SIZE'] == 'large'))",
    "export": "layer.export('size', os.environ['SIZE'])",
    "secret": "thing(layer, 'b', pin=pulumi.Config('mine').require_secret('pin'))",
}


@pytest.mark.parametrize("line", READERS.values(), ids=READERS)
def test_the_digest_changes_with_what_the_code_reads(replayed, tmp_path, monkeypatch, line):
    def digest(size):
        monkeypatch.setenv("SIZE", size)
        (tmp_path / "size").write_text(size)
        return replayed(line, secret=size).digest

    assert digest("small") == digest("small") != digest("large")


def test_the_code_gets_the_stored_values_and_the_replay_says_which_it_read(replayed):
    line = "thing(layer, 'b', url=(await layer.rancher()).url)"
    assert replayed(line).reads == {Part("rancher")}
    assert replayed(line).digest == replayed("thing(layer, 'b', url='https://r')").digest


UNCOVERED = {
    "invoke": {"line": "pulumi.runtime.invoke('my:index:getZone', {})"},
    "reference": {"line": "pulumi.StackReference('other')"},
    "other-provider": {"line": "thing(layer, 'b', provided('my'), 'my:index:Image')"},
    "newest-chart": {
        "line": "thing(layer, 'b', provided('kubernetes'), 'kubernetes:helm.sh/v3:Release', chart='redis')"
    },
    "chart-range": {
        "line": "thing(layer, 'b', provided('kubernetes'), 'kubernetes:helm.sh/v3:Release', chart='r', version='^1.2')"
    },
    "resource-in-a-callback": {"line": "layer.export('b', first.serial.apply(lambda _: thing(layer, 'b').id))"},
    "resource-in-a-late-callback": {"line": "first.serial.apply(lambda _: thing(layer, 'b').id)"},
    "resource-of-an-earlier-callback": {"stored": ("first", "b")},
    "archive": {"line": "thing(layer, 'b', code=pulumi.FileArchive('.'))"},
    "error": {"line": "1 / 0"},
    "resource-beside": {"beside": "pulumi.ComponentResource('my:index:Thing', 'beside')"},
    "export-beside": {"beside": "pulumi.export('beside', 1)"},
    "earlier-export": {"outputs": OUTPUTS | {"beside": 1}},
    "transformation": {"beside": "getattr(pulumi.runtime, 'register_stack_' + 'transformation')(lambda args: None)"},
    "earlier-transformation": {"beside": "if False: pulumi.runtime.register_stack_transformation(print)"},
}


@pytest.mark.parametrize("change", UNCOVERED.values(), ids=UNCOVERED)
def test_code_that_a_digest_cannot_cover_is_never_skipped(replayed, change):
    assert replayed() and not replayed(**change)
