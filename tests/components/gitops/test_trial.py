"""Tests the command of the pod that tries a key for Flux v1, run with real git on a repository in a folder."""

import os
import subprocess

import pytest

from ranchstack.components.gitops.source_check import denies_access
from ranchstack.components.gitops.v1.trial import pod_spec


def deployment(*flags):
    container = {"name": "flux", "image": "flux", "args": list(flags), "livenessProbe": {}, "env": [{"name": "A"}]}
    volumes = [{"name": "git-key", "secret": {"secretName": "flux-ssh", "defaultMode": 256}}, {"name": "sshdir"}]
    return {"spec": {"template": {"spec": {"containers": [container, {"name": "extra"}], "volumes": volumes}}}}


@pytest.fixture
def run(tmp_path):
    """The host is a stand-in for ssh that runs git's own server programs, and refuses those in `refused`."""
    ssh = tmp_path / "ssh"
    ssh.write_text(
        '#!/bin/sh\ncase "$2" in "$REFUSED"*) echo "the key is read only" >&2; exit 1;; esac\nexec sh -c "$2"\n'
    )
    ssh.chmod(0o700)
    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    environ |= {"GIT_SSH": str(ssh), "GIT_SSH_VARIANT": "simple"}
    git = ["git", "-C", str(tmp_path), "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "--quiet", "--initial-branch=main"], env=environ, check=True)
    subprocess.run([*git, "commit", "--quiet", "--allow-empty", "--message=first"], env=environ, check=True)

    def trial(*flags, refused="nothing"):
        flags = [f"--git-url=ssh://git@git.invalid{tmp_path}", "--git-branch=main", *flags]
        [container] = pod_spec(deployment(*flags), "new", 60)["containers"]
        done = subprocess.run(container["command"], env=environ | {"REFUSED": refused}, capture_output=True, text=True)
        assert subprocess.run([*git, "tag"], env=environ, capture_output=True).stdout == b""
        return done

    return trial


def test_a_key_that_may_write_passes_and_writes_nothing(run):
    assert run("--git-readonly=false").returncode == 0


def test_a_read_only_key_passes_only_where_flux_only_reads(run):
    assert run("--git-readonly=true", refused="git-receive-pack").returncode == 0
    done = run(refused="git-receive-pack")
    assert done.returncode and denies_access(done.stderr)


def test_a_missing_branch_fails_and_is_not_blamed_on_the_key(run):
    done = run("--git-branch=$(other)")
    assert done.returncode and "$(other)" in done.stderr and not denies_access(done.stderr)


def test_the_pod_has_the_new_key_alone_and_is_no_daemon():
    spec = pod_spec(deployment("--git-url=u", "--git-branch=b"), "new", 60)
    assert spec["volumes"] == [
        {"name": "git-key", "secret": {"secretName": "new", "defaultMode": 256}},
        {"name": "sshdir"},
    ]
    assert [set(one) for one in spec["containers"]] == [{"name", "image", "env", "command", "terminationMessagePolicy"}]
