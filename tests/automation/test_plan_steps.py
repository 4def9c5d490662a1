"""What is added to the engine's steps: problems, protection, effects, and what `up` did not apply."""

from dataclasses import replace

import pytest

from ranchstack.automation import LayerReport, Problem, Report, Result
from ranchstack.automation.report import Diff, Step
from ranchstack.automation.step_effects import with_effects
from ranchstack.automation.stored_protection import with_stored_protection
from ranchstack.automation.unapplied import with_unapplied
from ranchstack.components.effects import Effect
from ranchstack.components.errors import as_log_message
from ranchstack.program.effects.change import Change
from ranchstack.program.stacks import Part
from tests.support.engine_events import DOWNSTREAM, RKE2, report_of, step_event, urn

CLUSTER = "downstream.apps.cluster"
BINDING = "rancher2:index/clusterRoleTemplateBinding:ClusterRoleTemplateBinding"
MAX_PODS = Diff("rkeConfig.machineGlobalConfig.kubelet-arg", "max-pods=150", "max-pods=15")


def diagnostic(severity, message):
    return {
        "diagnosticEvent": {"severity": severity, "message": f"<{{%reset%}}>{message}<{{%reset%}}>\n", "color": "raw"}
    }


def step(operation, name=CLUSTER, type_=RKE2, *diffs):
    return Step(operation, type_, name, urn(name, type_), diffs)


def layer(*steps, result=Result.SUCCEEDED):
    return LayerReport(DOWNSTREAM, result, list(steps))


def test_problems_that_the_program_logs_refuse_a_complete_preview():
    problems = [Problem("downstream.apps", 'has "<{%fg 1%}>" and\na second line'), Problem("", "another")]
    previewed = report_of(diagnostic("warning", as_log_message(problems)), step_event("create", CLUSTER, new={}))
    report = Report("prod", "preview", [previewed], problems[:1])
    assert (report.status, previewed.warnings, previewed.changes) == (2, [], {"create": 1})
    assert report.to_json()["problems"] == [{"setting": one.setting, "message": one.message} for one in problems]


def test_a_blocked_replacement_keeps_its_diffs():
    states = {"old": {"inputs": {"name": "a"}}, "new": {"inputs": {"name": "b"}}}
    refusal = f'unable to replace resource "{urn(CLUSTER)}"\nas it is currently marked for protection.'
    previewed = report_of(diagnostic("error", refusal), step_event("replace", CLUSTER, **states), failure="failed")
    assert previewed.blocked == [urn(CLUSTER)]
    assert previewed.steps == [step("replace", CLUSTER, RKE2, Diff("name", "a", "b"))]


def test_a_protected_dependent_of_a_replacement_is_blocked():
    refusal = (
        f'unable to replace resource "{urn("dependent")}" as part of replacing "{urn(CLUSTER)}" '
        "as it is currently marked for protection."
    )
    assert report_of(diagnostic("error", refusal), failure="failed").blocked == [urn("dependent")]


def test_a_dependent_that_is_deleted_for_a_replacement_and_not_created_again_is_a_deletion():
    previewed = report_of(
        *(step_event("delete-replaced", name, old={}) for name in ("removed", "dependent", CLUSTER)),
        *(step_event("replace", name, old={}, new={}) for name in (CLUSTER, "dependent")),
        step_event("remove-pending-replace", "removed", old={}),
    )
    operations = {one.name: one.operation for one in previewed.steps}
    assert operations == {"removed": "delete", "dependent": "replace", CLUSTER: "replace"}


def test_the_old_half_of_a_paused_replacement_is_unapplied_and_then_in_the_next_plan():
    replaced, old_half = (
        step_event("replace", "key", old={}, new={}),
        step_event("delete-replaced", "key", old={"delete": True}),
    )
    pause = diagnostic("error", "Waiting: run the join command.")
    [paused] = with_unapplied(
        [report_of(replaced, old_half)], [report_of(replaced, pause, failure="x", planning=False)]
    )
    assert paused.changes == {"replace": 1}
    assert [(one.operation, one.name) for one in paused.unapplied] == [("delete", "key")]

    ended = {"resOutputsEvent": old_half["resourcePreEvent"]}
    assert report_of(replaced, old_half, ended, failure="x", planning=False).unapplied == []
    assert report_of(replaced, old_half).changes == {"replace": 1}
    assert report_of(step_event("update", "key", old={}, new={}), old_half).changes == {"delete": 1, "update": 1}


@pytest.mark.parametrize(
    ("type_", "retained", "operation"),
    [
        ("aws:ssm/parameter:Parameter", True, "forget"),
        ("aws:ssm/parameter:Parameter", False, "delete"),
        ("rancher2:index/token:Token", True, "delete"),
    ],
)
def test_what_is_only_forgotten_is_not_a_deletion(type_, retained, operation):
    assert report_of(step_event("delete", "a", type_, old={"retainOnDelete": retained})).changes == {operation: 1}


@pytest.mark.parametrize(
    ("stored", "wanted", "expected"),
    [
        ({"protect": True}, {}, [step("unprotect", CLUSTER, RKE2, Diff("protect", True, False))]),
        ({}, {"protect": True}, [step("protect", CLUSTER, RKE2, Diff("protect", False, True))]),
        ({"retainOnDelete": True}, {}, [step("unprotect", CLUSTER, RKE2, Diff("retainOnDelete", True, False))]),
        ({"protect": True}, {"protect": True}, []),
    ],
)
def test_protection_is_compared_with_the_state_and_not_with_a_lifted_copy(stored, wanted, expected):
    previewed = report_of(step_event("same", CLUSTER, old={"protect": False}, new=wanted))
    [found] = with_stored_protection([previewed], {DOWNSTREAM: [{"urn": urn(CLUSTER), "type": RKE2} | stored]})
    assert (found.steps, found.result) == (expected, Result.SUCCEEDED if expected else Result.UNCHANGED)


def test_a_settings_effect_goes_under_its_step_or_else_under_its_layer():
    def change(setting, resource, words, consent=None):
        effect = Effect.CONSENT if consent else Effect.RESTART
        return Change(
            setting=setting,
            effect=effect,
            words=words,
            stack=DOWNSTREAM,
            part=Part("downstream", "apps"),
            resource=resource,
            consent=consent,
        )

    changes = [
        change("downstream.apps.extraArgs", CLUSTER, "restarts RKE2, 10% of workers at a time"),
        change("downstream.apps.nodes", CLUSTER, "removes etcd nodes", "nodes:apps"),
        change("downstream.edge.nodes", "downstream.edge.cluster", "removes workers", "nodes:edge"),
    ]
    previewed = [layer(step("update", CLUSTER, RKE2, MAX_PODS))]
    [found] = with_effects(previewed, changes, [])
    assert found.steps[0].effects == ("restarts RKE2, 10% of workers at a time", "removes etcd nodes")
    assert found.steps[0].needs == "nodes:apps"
    assert found.effects == ["downstream.edge.nodes: removes workers; needs --allow nodes:edge"]
    [allowed] = with_effects(previewed, changes, ["nodes:apps", "nodes:edge"])
    assert (allowed.steps[0].needs, allowed.effects) == (None, ["downstream.edge.nodes: removes workers"])


IMPORTED = replace(
    step("delete", CLUSTER, "rancher2:index/cluster:Cluster"),
    urn=urn(CLUSTER, "rancher2:index/cluster:Cluster", "ImportedCluster"),
)
ROTATED = Diff("s3CredentialConfig", "[secret]", "[secret]")


@pytest.mark.parametrize(
    ("planned", "words"),
    [
        (step("update", CLUSTER, RKE2, MAX_PODS), "restarts RKE2 on every node"),
        (step("update", CLUSTER, RKE2, Diff("rkeConfig.upgradeStrategy.workerConcurrency", "1", "2")), ""),
        (
            step("update", "downstream.apps.snapshots", "rancher2:index/cloudCredential:CloudCredential", ROTATED),
            "restarts RKE2 on each etcd node, one at a time",
        ),
        (step("replace"), "deletes the cluster and all that runs on it, and creates a new one"),
        (IMPORTED, "removes the cluster from Rancher, and leaves it running"),
        (step("forget", "backups.bucket", "aws:s3/bucket:Bucket"), ""),
    ],
)
def test_a_step_that_no_setting_explains_has_its_own_effect(planned, words):
    assert "; ".join(with_effects([layer(planned)], [], [])[0].steps[0].effects) == words


def test_up_lists_the_removal_that_a_pause_left_undone():
    removal, created = step("delete", "downstream.apps.binding.team", BINDING), step("create", "downstream.new.cluster")
    previewed = layer(removal, created, step("update"), step("create", "downstream.new.binding.team", BINDING))
    paused = report_of(
        step_event("same", CLUSTER, old={}, new={}),  # its unknown input turned out to be the same
        step_event("create", created.name, new={}),
        diagnostic("error", "Waiting: run the join command."),
        failure="update failed",
        planning=False,
    )
    [found] = with_unapplied([previewed], [paused])
    assert [one["name"] for one in found.to_json()["unapplied"]] == [removal.name, "downstream.new.binding.team"]
    assert (found.result, found.summary) == (Result.WAITING, "1 create, 2 not applied")


def test_a_layer_that_did_not_finish_never_has_no_changes():
    assert layer(result=Result.WAITING).summary == "incomplete"
    assert layer(result=Result.UNCHANGED).summary == "no changes"
