import json
import subprocess
import sys

import pytest

from tests.support.checks import resources
from tests.support.settings import ROOT, sample


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_input_past_a_limit_is_refused_within_seconds_and_little_memory(tmp_path):
    command = [sys.executable, "-m", "tests.support.oversized", str(tmp_path)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    said = dict(map(json.loads, done.stdout.splitlines()))
    assert len(said) == 67
    assert {case: text for case, text in said.items() if "the limit of" not in text} == {}


def test_chart_values_as_deep_as_their_limit_reach_the_provider(tmp_path):
    values = "deepest"
    for _ in range(24):
        values = {"a": values}
    created = resources(tmp_path, sample(rancher={"values": values}))
    assert created["rancher.rancher"]["inputs"]["values"]["a"] == values["a"]
