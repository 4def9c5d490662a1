import shutil
import subprocess
import sys

import pytest

from ranchstack.sandbox import Sandbox


@pytest.fixture
def start(tmp_path):
    started = []

    def start_one(name, pulumi_home, *arguments):
        program = shutil.which("sleep") if not arguments else sys.executable
        environ = {"PULUMI_HOME": str(pulumi_home)}
        started.append(subprocess.Popen([name, *(arguments or ["60"])], executable=program, env=environ))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()


def test_down_stops_what_a_killed_engine_left_and_nothing_else(tmp_path, monkeypatch, start):
    monkeypatch.setenv("RANCHSTACK_SANDBOX_DIR", str(tmp_path / "sandboxes"))
    ours, other = Sandbox(tmp_path / "ours"), Sandbox(tmp_path / "other")
    ours.folder.mkdir(parents=True)
    home, sleep = ours.folder / "pulumi", ("-c", "import time; time.sleep(60)")
    orphans = [
        start(f"{home}/plugins/resource-aws-v7.0.0/pulumi-resource-aws", home),
        start("/bin/pulumi-language-python", home),
        start(sys.executable, home, *sleep, "/bin/pulumi-language-python-exec"),
    ]
    bystanders = [
        start("pulumi-resource-aws", other.folder / "pulumi"),
        start("bash", home),
        start(sys.executable, home, *sleep),
    ]
    ours.down()
    assert [process.poll() for process in orphans] == [-9] * 3
    assert [process.poll() for process in bystanders] == [None] * 3
