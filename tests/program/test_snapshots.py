"""What each shipped settings file deploys and records. A change here is a change to users' stacks."""

import json
from dataclasses import replace
from functools import partial

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from ranchstack.automation import Project, check
from ranchstack.automation.placeholders import Placeholders
from ranchstack.automation.pulumi_cli.mocks import Recorder, record
from ranchstack.program.building import build
from ranchstack.program.digests import settings_digest
from ranchstack.program.effects.record import as_output, current
from ranchstack.program.layers.downstream.digests import cluster_digest
from ranchstack.program.outputs import secret_outputs
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import StackId, parts_of, stacks_of, upstream_of
from ranchstack.program.versions.proven import used_versions
from ranchstack.program.wiring import Wiring
from tests.support.settings import ROOT

PROJECTS = {
    name: project
    for project in (Project(ROOT), Project(ROOT / "examples" / "settings"))
    for name in project.environments()
}
pytestmark = pytest.mark.parametrize("name", PROJECTS)


class Lines(SingleFileSnapshotExtension):
    """One line of JSON for each entry, so that a difference shows which one changed."""

    file_extension = "jsonl"
    _write_mode = WriteMode.TEXT

    def serialize(self, data, **_):
        return "".join(json.dumps(entry, sort_keys=True) + "\n" for entry in data)


@pytest.fixture
def lines(snapshot):
    return snapshot.use_extension(Lines)


def test_check(name, lines):
    report = check(PROJECTS[name], name).to_json()
    # Some warnings depend on today's date.
    assert [{"ok": report["ok"], "problems": report["problems"]}, *report["resources"]] == lines


def test_output_keys(name, lines):
    environment, stack = PROJECTS[name].load(name), StackId(name)
    wiring = Wiring(environment, stack, StackOutputs(stack), {})
    record(
        environment,
        stack,
        Recorder(name, Placeholders()),
        partial(wiring.build, parts_of(environment.settings), build),
    )
    assert not wiring.stops
    assert [
        {"key": key, "secret": key in secret_outputs(), "entries": sorted(value) if isinstance(value, dict) else None}
        for key, value in sorted(wiring.exports.items())
    ] == lines


def test_digests(name, lines):
    loaded = PROJECTS[name].load(name)
    found = [{"cluster": cluster, "digest": cluster_digest(loaded, cluster)} for cluster in loaded.settings.downstream]
    for layout in ("single", "split"):
        environment = replace(loaded, settings=loaded.settings.model_copy(update={"layout": layout}))
        found += [
            {
                "stack": str(stack),
                "upstream": list(map(str, upstream_of(stack, environment.settings))),
                "digest": settings_digest(environment, stack),
                "versions": used_versions(environment.settings, stack),
                "applied": as_output(current(environment, stack)) if layout == "split" else None,
            }
            for stack in stacks_of(name, environment.settings)
        ]
    assert found == lines
