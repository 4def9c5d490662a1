import json

import pytest
from typer.testing import CliRunner

from ranchstack.automation import EngineError, Refused
from ranchstack.cli import access
from ranchstack.cli.app import app
from tests.automation.access.replies import ADMIN, PAYMENTS, STAFF, Rancher


@pytest.fixture
def run(monkeypatch):
    def run(result, *options):
        class Deployment:
            def access(self):
                if isinstance(result, Exception):
                    raise result
                return result

        monkeypatch.setattr(access, "open_deployment", lambda folder, environment, *, in_sandbox: Deployment())
        return CliRunner().invoke(app, ["access", "prod", *options], catch_exceptions=False)

    return run


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_it_shows_roles_and_grants_by_place_and_what_it_does_not_cover(run):
    rancher = Rancher()
    rancher.add("clusters", "c-other", name="other")
    result = run(rancher.report())
    assert result.exit_code == 0
    assert {"Project role deployer", "includes read-only, view", "patch: deployments.apps"} <= set(lines(result))
    assert "on every downstream cluster, get: nodes, persistentvolumes" in lines(result)
    assert lines(result)[-6:] == [
        "Project payments on east",
        f"admin ({ADMIN}) project-owner ranchstack: the API token's user created the project",
        f"{STAFF} deployer projects.payments.members.team",
        "",
        "Not covered, because prod does not have these clusters: other (c-other).",
        "No unmanaged grant among 18.",
    ]


def test_an_unmanaged_grant_is_marked_and_its_users_name_cannot_forge_a_line(run):
    rancher = Rancher()
    rancher.user("u-bob00", name="Bob\n\x1b[2K", enabled=False)
    binding = rancher.bind(PAYMENTS, "bob", "read-only", userId="u-bob00")
    text, as_json = run(rancher.report()), run(rancher.report(), "--json")
    assert (text.exit_code, as_json.exit_code) == (3, 3)
    assert [line for line in lines(text) if line.startswith("!")] == [
        rf"! Bob\n\x1b[2K (u-bob00), disabled read-only unmanaged: not in the settings (binding {binding})"
    ]
    report = json.loads(as_json.stdout)
    [grant] = [grant for grant in report["grants"] if not grant["managed"]]
    assert (report["ok"], grant["source"], grant["bindingId"], grant["disabled"]) == (False, "unmanaged", binding, True)
    assert report["roles"][grant["scope"]][grant["roleId"]]["rules"]


@pytest.mark.parametrize(("error", "status"), [(EngineError("no answer"), 1), (Refused.because("prod", "why"), 2)])
def test_a_review_that_cannot_be_done_is_not_ok(run, error, status):
    result = run(error, "--json")
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (status, False)
