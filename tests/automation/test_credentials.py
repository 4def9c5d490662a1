"""When `status` warns that a credential expires, and how it reads one."""

import asyncio
import base64
import json
import pickle
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from ranchstack.automation import LayerStatus, Project
from ranchstack.automation.credentials import Credential, credentials
from ranchstack.program.stacks import Part, StackId
from tests.support.settings import sample, write_project


def listed(folder, outputs):
    def probe(function, /, *args):
        return asyncio.run(function(*pickle.loads(pickle.dumps(args))))

    return credentials(SimpleNamespace(probe=probe), Project(write_project(folder, dev=sample())).load("dev"), outputs)


def credential(lifetime, left, name="rancher.api-token"):
    expires = datetime.now(UTC) + timedelta(days=left)
    return Credential(name=name, issued=expires - timedelta(days=lifetime), expires=expires, fix="Renew it")


@pytest.mark.parametrize(("lifetime", "notice"), [(30, 7.5), (90, 22.5), (180, 30), (365, 30), (3650, 182.5)])
def test_the_notice_grows_with_the_lifetime(lifetime, notice):
    assert credential(lifetime, notice + 0.1).problem is None
    assert credential(lifetime, notice - 0.1).problem.startswith("it expires on")


def test_one_that_has_expired_has_no_days_left():
    expired = credential(90, -3)
    assert (expired.days_left, expired.problem) == (0, "it has expired. Renew it.")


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
    outputs = {"renewals": {"downstream.apps.join-command": expires.isoformat()}}
    [command] = listed(tmp_path, outputs)
    assert (command.part, command.expires, bool(command.problem)) == (Part("downstream", "apps"), expires, is_stale)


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
    ("claims", "expires"), [({"iat": 0, "exp": 86400}, "1970-01-02T00:00:00+00:00"), ({"a": 1}, None)]
)
def test_a_kubernetes_token_says_when_it_expires(tmp_path, claims, expires):
    token = f"head.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.signature"
    [found] = listed(tmp_path, {"kubeconfig": kubeconfig(token)})
    assert (found.name, found.to_json()["ends"]) == ("cluster.kubeconfig", expires)


def test_each_layer_names_the_rotation_for_its_old_keys(tmp_path):
    created = dict.fromkeys(["gitops.apps", "backups.apps", "projects.unknown"], "2020-01-01T00:00:00+00:00")
    found = {one.name: one.problem.rpartition("run ")[2] for one in listed(tmp_path, {"keysCreated": created})}
    assert found == {
        "backups.apps.key": "`ranchstack rotate dev backup-keys`.",
        "gitops.apps.key": "`ranchstack rotate dev deploy-key`.",
    }
