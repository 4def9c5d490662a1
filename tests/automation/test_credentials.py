"""When `status` calls a credential near its end, and how it reads one."""

import asyncio
import base64
import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from ranchstack.automation import LayerStatus, Project
from ranchstack.automation.credentials import Credential, credentials
from ranchstack.probes.lifetimes import lifetimes
from ranchstack.program.stacks import Part, StackId
from tests.support.settings import sample, write_project


def credential(life, left, name="rancher.api-token"):
    ends = datetime.now(UTC) + timedelta(days=left)
    return Credential(name=name, began=ends - timedelta(days=life), ends=ends, cure="Renew it")


@pytest.mark.parametrize(("life", "notice"), [(30, 7.5), (90, 22.5), (180, 30), (365, 30), (3650, 182.5)])
def test_the_notice_grows_with_the_life(life, notice):
    assert credential(life, notice + 0.1).trouble is None
    assert credential(life, notice - 0.1).trouble.startswith("it ends on")


def test_one_that_has_ended_has_no_days_left():
    ended = credential(90, -3)
    assert (ended.days_left, ended.trouble) == (0, "it has ended. Renew it.")


def test_a_healthy_layer_still_needs_attention_for_it():
    status = LayerStatus(StackId("dev"), "succeeded", credentials=[credential(90, 1)])
    assert (status.healthy, status.needs_attention) == (True, True)
    assert not LayerStatus(StackId("dev"), "succeeded", credentials=[Credential(name="cluster.ca")]).needs_attention


def test_each_belongs_to_its_own_stack():
    assert credential(1, 1, "gitops.apps.key").part == Part("gitops", "apps")
    assert credential(1, 1, "backups.apps.key").part == Part("backups")


@pytest.mark.parametrize(("hours", "is_stale"), [(1, False), (-1, True)])
def test_a_join_command_needs_an_up_only_once_rancher_has_replaced_its_token(tmp_path, hours, is_stale):
    expires = datetime.now(UTC) + timedelta(hours=hours)
    environment = Project(write_project(tmp_path, dev=sample())).load("dev")
    outputs = {"renewals": {"downstream.apps.join-command": expires.isoformat()}}
    [command] = credentials(SimpleNamespace(probe=lambda *_, **__: {}), environment, outputs)
    assert (command.part, command.ends, bool(command.trouble)) == (Part("downstream", "apps"), expires, is_stale)


def kubeconfig(token):
    return json.dumps(
        {
            "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
            "users": [{"name": "a", "user": {"token": token}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
    )


@pytest.mark.parametrize(
    ("claims", "ends"), [({"iat": 0, "exp": 86400}, "1970-01-02T00:00:00+00:00"), ({"a": 1}, None)]
)
def test_a_kubernetes_token_says_when_it_ends(claims, ends):
    token = f"head.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.signature"
    assert asyncio.run(lifetimes({"kubeconfig": kubeconfig(token)}, {}))["cluster.kubeconfig"]["ends"] == ends
