"""Calls into the probe process, with the probes of tests/support/toy_probes.py."""

import os
import subprocess
import sys
import traceback
from pathlib import Path

import psutil
import pytest

from ranchstack.automation.masking import masked
from ranchstack.automation.probing import ProbeFailed, Probes
from ranchstack.probes import calls
from tests.support import toy_probes
from tests.support.toy_probes import Login

TOKEN = "token-abcde:" + "k7" * 27


@pytest.fixture
def probes():
    return Probes({**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])})


def test_dataclasses_cross_as_they_are_whatever_the_probe_prints(probes):
    assert probes.call(toy_probes.noisy_echo, Login("admin", "hunter22")) == Login("admin", "hunter22")


def test_probes_share_the_preloaded_process_and_outlive_it(probes):
    with probes.preloaded(toy_probes.__name__):
        shared = probes.call(toy_probes.process_id)
        with pytest.raises(ProbeFailed):
            probes.call(toy_probes.fail, Login("admin", "hunter22"))
        assert probes.call(toy_probes.process_id) == shared
    assert not psutil.pid_exists(shared)
    assert probes.call(toy_probes.process_id) != shared


def test_a_failure_has_one_line_for_the_user_and_a_traceback_without_secrets(probes, caplog):
    caplog.set_level("DEBUG", "ranchstack")
    login = Login("admin", "hunter22")
    with pytest.raises(ProbeFailed) as caught:
        probes.call(toy_probes.fail, login)
    assert str(caught.value) == "admin cannot log in with [secret]"
    for debug in ("".join(traceback.format_exception(caught.value)), caplog.text):
        assert 'toy_probes.py", line' in debug and "KeyError: '[secret]'" in debug and login.password not in debug


def test_a_crash_says_what_was_asked(probes):
    with pytest.raises(ProbeFailed, match=r"^the probe process exited with status 7 while crashing: last words\n"):
        probes.call(toy_probes.crash)


def test_a_probe_that_hangs_is_killed_with_what_it_started(probes, monkeypatch):
    with probes.preloaded(toy_probes.__name__):
        started = [psutil.Process(probes.call(one)) for one in (toy_probes.process_id, toy_probes.start_plugin)]
        monkeypatch.setattr(calls, "TIMEOUT_SECONDS", 0.25)
        with pytest.raises(ProbeFailed, match=r"^timed out after 0\.5 s while waiting for nothing\n"):
            probes.call(toy_probes.hang, seconds=0.25)
        alive = psutil.wait_procs(started, timeout=5)[1]
        assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []


def test_a_wait_must_name_an_argument():
    with pytest.raises(TypeError, match="has no argument minutes"):
        calls.probe("waiting", waits="minutes")(toy_probes.hang)


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        (f"Invalid header {TOKEN!r}", {}, "Invalid header 'token-abcde:[secret]'"),
        ("no abc\\tdefg", {"passwords": ["abc\tdefg\n"]}, "no [secret]"),
        ("key s3cr3tvalue", {"AWS_SECRET_ACCESS_KEY": "s3cr3tvalue"}, "key [secret]"),
        (
            "https://a-long-name-of-a-host/ sent: data: QUJDQUJDQUJDQUJDQUJD ...",
            {"outputs": {"kubeconfigs": {"apps": f"server: https://a-long-name-of-a-host/\ndata: {'QUJD' * 40}"}}},
            "https://a-long-name-of-a-host/ sent: data: [secret] ...",
        ),
        ("no bucket my-bucket", {"bucket": "my-bucket"}, "no bucket my-bucket"),
    ],
)
def test_only_secrets_are_masked(text, given, expected):
    assert masked(text, given) == expected


KUBECONFIG = f"""
clusters: [{{name: production-europe, cluster: {{server: "https://127.0.0.1"}}}}]
users:
- name: production-europe
  user:
    token: bearer-1
    client-key-data: {"QUJD" * 40}
    exec:
      args: [get-token, --cluster-name, production-europe, --client-secret, flag-1, --password=flag-2]
      env: [{{name: AZURE_CLIENT_SECRET, value: variable-1}}]
"""


@pytest.mark.parametrize("credential", ["bearer-1", "QUJD" * 5, "flag-1", "flag-2", "variable-1"])
def test_only_the_credentials_of_a_kubeconfig_are_masked(credential):
    text = masked(f"cluster production-europe rejects {credential}", {"kubeconfig": KUBECONFIG})
    assert text == "cluster production-europe rejects [secret]"


def test_any_long_part_of_a_broken_kubeconfig_is_masked():
    assert masked(f"found {'QUJD' * 5}", {"kubeconfig": KUBECONFIG + "]"}) == "found [secret]"


def test_the_command_loads_no_client_that_only_probes_need():
    code = "import sys, ranchstack.cli.app, ranchstack.automation, ranchstack.probes.health; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    slow = {"pulumi_rancher2", "pulumi_kubernetes", "pulumi_aws", "botocore", "lightkube", "httpx", "azure", "nacl"}
    assert not slow & set(loaded)
