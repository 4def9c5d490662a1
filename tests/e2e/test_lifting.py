"""Protection is lifted only after the answer, and comes back however the run ends."""

import json
import os
import pty
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from ranchstack.automation import EngineError, Project
from ranchstack.automation.locks import local_lock
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.engine import Engine
from ranchstack.program.stacks import StackId
from tests.support.bare_engine import BareEngine, latest_in
from tests.support.settings import sample, write_project

DESTROY = ("destroy", "dev", "--allow", "cluster")
# The protected one is deleted last, long after a signal has arrived.
LINKS = ["cluster", *(f"link-{number}" for number in range(300))]


@pytest.fixture
def project(tmp_path):
    project = BareEngine(tmp_path, dev=sample())
    project.store("dev", LINKS, protected=["cluster"])
    return project


@pytest.fixture(autouse=True)
def sighup_is_not_ignored():
    """Install a handler, which a command does not inherit. Under nohup, it would inherit that SIGHUP is ignored."""
    before = signal.signal(signal.SIGHUP, lambda *_: None)
    yield
    signal.signal(signal.SIGHUP, before)


def is_protected(project):
    """Read the backend's file, because the CLI is slower than what is being watched."""
    latest = latest_in(json.loads((project.backend / ".pulumi/stacks/ranchstack/dev.json").read_text()))
    [cluster] = [one for one in latest["resources"] if one["urn"].endswith("::cluster")]
    return cluster.get("protect", False)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def start_deleting(project):
    """Return the command and its engine, once that holds the lock."""
    command = project.start(*DESTROY, "--yes")

    def engine():
        assert command.poll() is None, command.communicate()
        with suppress(psutil.NoSuchProcess):  # a short command may exit meanwhile
            return next((one for one in psutil.Process(command.pid).children() if "destroy" in one.cmdline()), None)
        return None

    running = wait_for(engine)
    wait_for(lambda: list(project.backend.glob(".pulumi/locks/**/*.json")))
    assert not is_protected(project)
    return command, running


def test_closing_the_terminal_at_the_question_leaves_the_state_untouched(project):
    terminal, line = pty.openpty()
    arguments = [sys.executable, "-m", "ranchstack", *DESTROY]
    command = subprocess.Popen(arguments, cwd=project.folder, env=project.environ, stdin=line, stdout=line, stderr=line)
    os.close(line)
    shown = b""
    while b"Go ahead" not in shown:
        shown += os.read(terminal, 65536)
    assert is_protected(project)
    os.close(terminal)
    command.send_signal(signal.SIGHUP)
    assert command.wait(timeout=120) != 0
    assert is_protected(project)
    assert not (project.folder / ".ranchstack").exists()
    assert project.cli("destroy", "dev", "--yes", status=2)["problems"][0]["setting"] == "cluster"


def test_sighup_during_the_run_restores_protection_and_each_edit_left_a_private_copy(project):
    command, _ = start_deleting(project)
    command.send_signal(signal.SIGHUP)
    command.communicate(timeout=300)
    assert (command.returncode, is_protected(project)) == (1, True)
    copies = sorted((project.folder / ".ranchstack").glob("dev.*.json"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in copies] == [0o600, 0o600]
    first = json.loads(copies[0].read_text())["deployment"]["resources"]
    assert (len(first), first[1]["protect"]) == (len(LINKS) + 1, True)


def test_after_a_kill_of_the_command_the_watchdog_restores_protection(project):
    command, engine = start_deleting(project)
    command.kill()
    engine.send_signal(signal.SIGINT)  # or it would finish what it was allowed to do
    command.communicate(timeout=300)
    wait_for(lambda: is_protected(project))


def test_after_a_kill_of_every_process_recover_restores_protection(project):
    command, _ = start_deleting(project)
    processes = psutil.Process(command.pid).children(recursive=True)
    for process in [*processes, command]:
        process.send_signal(signal.SIGSTOP)
    for process in [*processes, command]:
        process.kill()
    command.communicate(timeout=300)
    findings = project.cli("recover", "dev", "--yes")["findings"]
    assert {"lock", "protection"} <= {finding["kind"] for finding in findings}
    assert is_protected(project)
    assert {stat.S_IMODE(path.stat().st_mode) for path in project.folder.glob(".ranchstack/*.json")} == {0o600}


def test_a_state_with_a_pending_operation_is_not_edited(project):
    file = project.backend / ".pulumi/stacks/ranchstack/dev.json"
    stored = json.loads(file.read_text())
    latest = latest_in(stored)
    latest["pending_operations"] = [{"type": "deleting", "resource": latest["resources"][-1]}]
    file.write_text(json.dumps(stored))
    backend = Backend(Project(project.folder), "dev", Engine(project.environ))
    with pytest.raises(EngineError, match="ranchstack recover dev"), backend.editing(StackId("dev")) as deployment:
        deployment["resources"].pop()
    assert json.loads(file.read_text()) == stored


def test_two_clones_that_share_a_login_cannot_run_at_once(tmp_path, monkeypatch):
    project = BareEngine(tmp_path, dev=sample())
    url = project.environ.pop("PULUMI_BACKEND_URL")
    project.pulumi("login", url)
    monkeypatch.setenv("XDG_CACHE_HOME", project.environ.setdefault("XDG_CACHE_HOME", str(tmp_path / "cache")))
    project.folder = write_project(tmp_path / "clone", dev=sample())
    with local_lock("dev", "ranchstack", url):
        [problem] = project.cli("destroy", "dev", "--yes", status=2)["problems"]
    assert "another run on this machine" in problem["message"]


def test_a_bucket_that_was_deployed_as_disposable_stays_once_the_file_is_protected(tmp_path):
    project = BareEngine(tmp_path, dev=sample(disposable=None))
    project.store("dev", ["other"])
    state = json.loads(project.pulumi("stack", "export", "--stack", "dev"))
    resources, prefix = state["deployment"]["resources"], "urn:pulumi:dev::ranchstack::ranchstack:index:EtcdBackups"
    layer = {"urn": f"{prefix}::backups", "type": "ranchstack:index:EtcdBackups", "parent": resources[0]["urn"]}
    kind = "aws:s3/bucket:Bucket"
    resources += [layer, {"urn": f"{prefix}${kind}::backups.bucket", "type": kind, "parent": layer["urn"]}]
    project.pulumi("stack", "import", "--stack", "dev", input=json.dumps(state))
    project.cli("destroy", "dev", "--yes")
    *_, backups, bucket = project.resources("dev")
    assert (backups["urn"], bucket["protect"], bucket["retainOnDelete"]) == (layer["urn"], True, True)
    assert len(project.resources("dev")) == 3


def test_a_retained_resource_gives_no_consent_for_a_protected_one_of_the_same_name(tmp_path):
    project = BareEngine(tmp_path, dev=sample())
    project.store("dev", ["data"], protected=["data"])
    state = json.loads(project.pulumi("stack", "export", "--stack", "dev"))
    root, link = state["deployment"]["resources"]
    twin = {"urn": link["urn"].replace(":Link", ":Twin"), "type": "test:index:Twin", "retainOnDelete": True}
    state["deployment"]["resources"].append(twin | {"parent": root["urn"]})
    project.pulumi("stack", "import", "--stack", "dev", input=json.dumps(state))
    assert [one["setting"] for one in project.cli("destroy", "dev", "--yes", status=2)["problems"]] == ["data"]
