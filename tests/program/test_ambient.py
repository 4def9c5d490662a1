"""Nothing in the operator's shell can steer a provider."""

import json

import pytest
from pulumi import RunError

from ranchstack.automation import Refused
from ranchstack.components.kube.resources import _not_empty
from ranchstack.program.config.configured import configured_environment
from ranchstack.program.stacks import StackId
from tests.support.settings import sample


def test_plain_pulumi_refuses_rancher_credentials_in_the_shell(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    config = {f"ranchstack:{key}": json.dumps(value).strip('"') for key, value in sample().items()}
    monkeypatch.setenv("PULUMI_CONFIG", json.dumps(config))
    assert configured_environment(StackId("dev")).settings.layout == "single"
    monkeypatch.setenv("RANCHER_TOKEN_KEY", "token-abc:secret")
    with pytest.raises(Refused, match="RANCHER_TOKEN_KEY: is set in this shell"):
        configured_environment(StackId("dev"))


@pytest.mark.parametrize("kubeconfig", [None, "", " \n"])
def test_an_empty_kubeconfig_never_reaches_a_provider(kubeconfig):
    with pytest.raises(RunError, match="this machine's own"):
        _not_empty(kubeconfig)
