"""When the objects of a release are put back, and what a report may show of them."""

import base64
import json
from threading import Event
from types import SimpleNamespace

import pytest

from ranchstack import probes
from ranchstack.automation.drift import find_drift
from ranchstack.automation.locks import Lock
from ranchstack.automation.options import RunOptions
from ranchstack.automation.pulumi_cli.backend import Backend
from ranchstack.automation.pulumi_cli.markers import plaintext_secret as secret
from ranchstack.automation.pulumi_cli.state import revealed
from ranchstack.automation.rancher_outage import Outage
from ranchstack.automation.release_drift import ReleaseDrift
from ranchstack.automation.report import Diff, LayerReport, Observer, Report, Result, Step
from ranchstack.components.errors import Problem, Refused
from ranchstack.probes.release_types import Compared, DriftedObject, NotCompared
from ranchstack.program.stacks import StackId

BACKUPS, RANCHER, DOWNSTREAM = STACKS = [StackId("prod", layer) for layer in ("backups", "rancher", "downstream")]
PARENT = "urn:pulumi:prod.rancher::ranchstack::ranchstack:index:Rancher::rancher"
RELEASE = "urn:pulumi:prod.rancher::ranchstack::ranchstack:index:Rancher$kubernetes:helm.sh/v3:Release::rancher.rancher"
PASSWORD = 'hunter"2'
STATE = [
    {"urn": "root", "type": "pulumi:pulumi:Stack", "outputs": {"rancherUrl": "https://r", "rancherToken": "t"}},
    {"urn": "provider", "type": "pulumi:providers:kubernetes", "inputs": {"kubeconfig": secret("direct")}},
    {
        "urn": RELEASE,
        "type": "kubernetes:helm.sh/v3:Release",
        "parent": PARENT,
        "provider": "provider::id",
        "inputs": {"name": "rancher", "namespace": "cattle-system", "values": {"proxy": secret(PASSWORD), "a": "open"}},
    },
]


def deployment(*changes):
    return DriftedObject("key", "apps/v1", "Deployment", "cattle-system", "rancher", not changes, list(changes))


class Servers:
    """Stands in for the runner, with its backend and its probes."""

    def __init__(self, *objects, answers=True):
        self.found = Compared(1, "2.14.3", list(objects))
        self.answers, self.writes, self.locked = answers, [], []
        self.backend = self.engine = self
        self.observer, self.options, self.interrupted = Observer(), RunOptions(), Event()

    def states(self, stacks):
        return {stack: STATE if stack == RANCHER else [] for stack in stacks}

    def encrypted_deployments(self, stacks):
        return {stack: {"resources": state} for stack, state in self.states(stacks).items()}

    def decrypt(self, encrypted):
        return {stack: revealed(one) for stack, one in encrypted.items()}

    def locks(self, stacks):
        return [Lock(stack) for stack in stacks if stack in self.locked]

    require_unlocked = Backend.require_unlocked

    def name_of(self, stack):
        return str(stack)

    def compare(self, stacks, *, refresh):
        assert self.answers or RANCHER not in stacks
        return [LayerReport(stack, Result.UNCHANGED) for stack in stacks]

    def probe(self, function, /, *args):
        if function is probes.health.rancher_answers:
            return self.answers
        if function is probes.releases.compare:
            return [self.found for _ in args[0]]
        self.writes.append(function.__name__)
        return {}


def drift(servers):
    return Report("prod", "drift", find_drift(servers, STACKS, STACKS))


def previewed(*steps, **details):
    return [LayerReport(RANCHER, details.pop("result", Result.SUCCEEDED), list(steps), **details)]


def plan(*steps):
    return Report("prod", "preview", previewed(*steps, registered={RELEASE: {}}))


@pytest.mark.parametrize(
    ("parallel", "turns"), [(4, [[BACKUPS], [DOWNSTREAM], [RANCHER]]), (8, [[BACKUPS, DOWNSTREAM], [RANCHER]])]
)
def test_stacks_with_a_clouds_providers_take_turns_to_refresh(parallel, turns):
    servers, asked = Servers(), []
    servers.options, compare = RunOptions(parallel=parallel), servers.compare
    servers.compare = lambda stacks, *, refresh: asked.append(stacks) or compare(stacks, refresh=refresh)
    assert [layer.stack for layer in drift(servers).layers] == STACKS
    assert list(filter(None, asked)) == turns


def test_a_step_names_the_object_its_release_and_both_values():
    report = drift(Servers(deployment([["spec", "containers", ["name", "rancher"], "image"], "edited", "open"])))
    [step] = report.layers[1].steps
    assert (report.status, step.name) == (3, "rancher.rancher/deployment/rancher")
    assert step.diffs == (Diff("spec.containers[rancher].image", "edited", "open"),)
    assert "Helm release cattle-system/rancher" in step.effects[0]


@pytest.mark.parametrize(
    "rendered",
    [
        f"http://me:{PASSWORD}@proxy",
        base64.b64encode(PASSWORD.encode()).decode(),
        json.dumps({"password": PASSWORD}),
        ["--debug", f"--password={PASSWORD}"],
        "0a" * 32,
    ],
)
def test_a_field_that_contains_a_secret_value_is_masked_on_both_sides(rendered):
    [step] = drift(Servers(deployment([["value"], "a new password", rendered]))).layers[1].steps
    assert step.diffs == (Diff("value", "[secret]", "[secret]"),)


def test_a_release_that_cannot_be_read_fails_drift_and_only_warns_a_refresh():
    servers = Servers()
    servers.found = NotCompared("no answer")
    assert drift(servers).status == 1
    [layer] = ReleaseDrift(servers, [RANCHER]).shown_in(plan).layers
    assert layer.done and "were not compared: no answer" in layer.warnings[0]


@pytest.mark.parametrize("operation", ["delete", "replace", "update"])
def test_a_release_that_the_run_was_to_change_is_never_repaired_by_its_old_manifest(operation):
    servers = Servers(deployment())
    objects = ReleaseDrift(servers, [RANCHER])
    objects.shown_in(lambda: plan(Step(operation, "Release", "rancher.rancher", RELEASE)))
    objects.around(lambda: previewed(result=Result.FAILED), repeatable=True)
    assert servers.writes == []


def test_what_an_upgrade_leaves_is_repaired_and_its_layer_is_checked_again():
    servers = Servers(deployment())
    objects = ReleaseDrift(servers, [RANCHER])
    objects.shown_in(lambda: plan(Step("update", "Release", "rancher.rancher", RELEASE)))
    runs = iter([previewed(result=Result.FAILED, registered={RELEASE: {}}), previewed()])
    [layer] = objects.around(lambda: next(runs), repeatable=True)
    assert (layer.result, servers.writes) == (Result.SUCCEEDED, ["repair", "await_rollouts"])


@pytest.mark.parametrize(("reached", "before_the_engine"), [({RELEASE: {}}, ["repair"]), ({}, [])])
def test_a_release_is_repaired_first_only_if_the_preview_found_it_unchanged(reached, before_the_engine):
    servers, seen = Servers(deployment()), []
    objects = ReleaseDrift(servers, [RANCHER])
    objects.shown_in(lambda: Report("prod", "preview", previewed(result=Result.WAITING, registered=reached)))

    def run():
        seen.extend(servers.writes)
        return previewed(registered={RELEASE: {}})

    objects.around(run, repeatable=False)
    assert (seen, servers.writes) == (before_the_engine, ["repair", "await_rollouts"])


def test_nothing_is_put_back_in_a_stack_that_another_run_has_locked():
    servers = Servers(deployment())
    servers.locked.append(RANCHER)
    objects = ReleaseDrift(servers, [RANCHER])
    objects.shown_in(plan)
    with pytest.raises(Refused, match=r"prod\.rancher"):
        objects.around(previewed, repeatable=True)
    assert servers.writes == []


def test_with_rancher_gone_drift_says_so_and_names_what_it_could_not_compare():
    report = drift(Servers(deployment(), answers=False))
    assert report.status == 3
    assert [(layer.result, len(layer.steps)) for layer in report.layers] == [
        (Result.UNCHANGED, 0),
        (Result.WAITING, 1),
        (Result.WAITING, 0),
    ]


def test_an_outage_that_no_drift_in_the_chosen_layers_explains_is_refused():
    with pytest.raises(Refused, match="Bring it back first"):
        Outage.find(Servers(answers=False), STACKS, STACKS)
    with pytest.raises(Refused, match="with no --layer"):
        Outage.find(Servers(deployment(), answers=False), STACKS, [DOWNSTREAM])
    assert Outage.find(Servers(answers=False), STACKS, [BACKUPS]) is None


@pytest.fixture
def outage():
    servers = Servers(deployment(), answers=False)
    found = Outage.find(servers, STACKS, STACKS)

    def up(layers, proceed=None, version="2.14.3"):
        return found.end(found.plan(Report("prod", "preview", layers), version), None, proceed)

    return SimpleNamespace(writes=servers.writes, locked=servers.locked, up=up)


def test_rancher_is_not_started_unless_the_guards_pass(outage):
    assert outage.up(previewed(problems=[Problem("versions.rancher", "No.")])).status == 2
    assert outage.up(previewed(result=Result.FAILED, refused=True)).status == 2
    assert outage.up(previewed(result=Result.FAILED, error="It broke before its guards.")).status == 1
    assert outage.writes == []


def test_rancher_is_not_started_while_another_run_holds_a_lock(outage):
    outage.locked.append(DOWNSTREAM)
    with pytest.raises(Refused, match=r"prod\.downstream"):
        outage.up(previewed())
    assert outage.writes == []


def test_rancher_is_not_started_in_a_version_that_the_settings_have_left(outage):
    with pytest.raises(Refused, match=r"without --refresh, which installs 2\.13\.8"):
        outage.up(previewed(), version="2.13.8")
    assert outage.writes == []


def test_a_refusal_once_rancher_is_back_does_not_claim_that_nothing_changed(outage):
    def proceed():
        assert outage.writes == ["repair", "await_rollouts", "await_rancher"]
        raise Refused.because("downstream.apps", "No.")

    report = outage.up(previewed(), proceed)
    assert (report.status, report.layers[0].changes) == (1, {"create": 1})
    assert "downstream.apps: No." in report.layers[0].error
