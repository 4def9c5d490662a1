"""Flux 2 on Azure DevOps goes from an unusable key and an empty repository, through every chart up to 2.18."""

import pytest

from ranchstack.sandbox.world import IncompleteRepository
from tests.support.settings import example

pytestmark = pytest.mark.long

KNOWN_HOSTS = example("flux-v1")["gitops"]["local"]["flux"]["knownHosts"]
AZURE_DEVOPS = {
    "url": "git@ssh.dev.azure.com:v3/acme/platform/fleet",
    "knownHosts": KNOWN_HOSTS.replace("git.example.com", "ssh.dev.azure.com"),
}


def flux(**settings):
    return {"local": {"flux": settings}}


@pytest.fixture(scope="module")
def lab(open_lab):
    elsewhere = flux(url="git@git.example.com:platform/fleet", knownHosts=KNOWN_HOSTS, username=None)
    return open_lab("dev", example("flux-https", gitPassword=None, versions={"flux": "2.15.0"}, gitops=elsewhere))


def pause(lab, *flags):
    lab.run("up", *flags, status=3)
    outputs = lab.outputs()
    [waiting] = outputs["waitingFor"]
    return waiting["reason"], waiting["instruction"], outputs["deployKeys"]["local"]


def test_an_ed25519_key_is_kept_and_the_pause_says_how_to_replace_it(lab):
    lab.run("up")
    before = lab.outputs()["deployKeys"]["local"]
    lab.change(gitops=flux(**AZURE_DEVOPS))
    reason, instruction, key = pause(lab, "--allow", "gitops.local.flux.url")
    assert (reason, key) == ("deployKey", before)
    assert "keyAlgorithm: rsa" in instruction


def test_an_rsa_key_gets_as_far_as_the_empty_repository(lab):
    lab.world.faults(IncompleteRepository("commits"))
    lab.change(gitops=flux(keyAlgorithm="rsa"))
    reason, instruction, key = pause(lab)
    assert (reason, key.split()[0]) == ("gitContent", "ssh-rsa")
    assert "repository is empty" in instruction


def test_a_missing_path_pauses_up_and_shows_in_status(lab):
    lab.world.faults(IncompleteRepository("path"))
    lab.change(versions={"flux": "2.16.4"})
    reason, instruction, _ = pause(lab)
    assert reason == "gitContent"
    assert f"no folder {lab.config['gitops']['local']['flux']['path']}" in instruction
    assert "path not found" in lab.cli("status", "dev", "--sandbox", "--json", status=None).stdout


def test_what_2_15_stored_is_migrated_on_the_way_to_2_18(lab):
    [cluster] = lab.world.clusters()

    def stored():
        return lab.get(cluster, "default", "crd", "ocirepositories.source.toolkit.fluxcd.io")["status"][
            "storedVersions"
        ]

    lab.world.faults()
    lab.change(versions={"flux": "2.17.2"})
    lab.run("up")
    assert stored() == ["v1beta2", "v1"]
    lab.change(versions={"flux": "2.18.3"})
    lab.run("up")
    assert stored() == ["v1"]
    lab.assert_up_to_date()
