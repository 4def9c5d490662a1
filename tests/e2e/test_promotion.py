"""A version moves from dev through staging to prod, and by no other way."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ranchstack.sandbox.world import FailingRequests
from tests.support.settings import on_existing_cluster, without_rancher_backup

OLD, NEW = "2.13.3", "2.14.3"


@pytest.fixture(scope="module")
def labs(open_lab):
    labs = {}
    for name in ("dev", "staging", "prod"):
        config = on_existing_cluster(name, layout="single", backups=None, downstream=None, versions={"rancher": OLD})
        labs[name] = open_lab(name, without_rancher_backup(config), beside=labs.get("dev"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda lab: lab.run("up"), labs.values()))
    return labs


def promote(labs, source, target, status=0):
    return labs[target].cli("promote", source, target, "--sandbox", status=status)


def running(lab):
    return lab.releases(lab.environment, "cattle-system")["rancher"]["chart"]["metadata"]["version"]


def test_staging_cannot_be_skipped(labs):
    labs["dev"].change(versions={"rancher": NEW})
    labs["dev"].run("up")
    assert "Promote through staging" in promote(labs, "dev", "prod", status=2).stderr
    labs["prod"].change(versions={"rancher": NEW})
    assert f"{NEW} has not run in staging" in labs["prod"].cli("up", "prod", "--sandbox", "--yes", status=2).stderr
    assert f"{NEW} has not run in staging" in labs["prod"].cli("preview", "prod", "--sandbox", status=2).stdout
    labs["prod"].change(versions={"rancher": OLD})
    assert running(labs["prod"]) == OLD


def test_what_runs_in_dev_is_promoted_and_not_what_its_file_says(labs):
    labs["dev"].change(versions={"rancher": "2.14.9"})
    assert f'+    rancher: "{NEW}"' in promote(labs, "dev", "staging").stdout
    labs["staging"].run("up")
    assert running(labs["staging"]) == NEW


def test_an_unhealthy_staging_promotes_nothing_and_shows_in_status(labs):
    lab, settings = labs["prod"], labs["prod"].folder / "Pulumi.prod.yaml"
    before = settings.read_text()
    lab.world.faults(FailingRequests("rancher.staging.example.com", status=503, times=None))
    assert "staging: rancher: Rancher answers" in promote(labs, "staging", "prod", status=2).stderr
    assert settings.read_text() == before
    report = json.loads(lab.cli("status", "--sandbox", "--json", status=3).stdout)
    lab.world.faults()
    rows = {
        layer["stack"]: (layer["versions"]["rancher"], layer["lastResult"], layer["healthy"], layer["settingsChanged"])
        for environment in report["environments"]
        for layer in environment["layers"]
    }
    assert rows == {
        "dev": (NEW, "succeeded", True, True),
        "staging": (NEW, "succeeded", False, False),
        "prod": (OLD, "succeeded", True, False),
    }


def test_a_healthy_staging_brings_it_to_prod(labs):
    promote(labs, "staging", "prod")
    assert (
        "nothing that is deployed can back it up" in labs["prod"].cli("up", "prod", "--sandbox", "-y", status=2).stderr
    )
    labs["prod"].run("up", "--allow", "no-backup:rancher")
    assert running(labs["prod"]) == NEW
