"""Included files and templates give the settings that one file would hold in full, or are refused."""

import json
import os
import random

import pytest

from ranchstack.automation import Project, Refused
from ranchstack.program.config.configured import configured_environment
from ranchstack.program.digests import settings_digest
from ranchstack.program.fingerprint import fingerprints, plan_inputs_digest
from ranchstack.program.stacks import StackId, stacks_of
from tests.support.settings import SECRET, sample, write_project, write_settings

UNSET, CLUSTER = "$unset", "${ranchstack:cluster}"
DEPLOY = {"deploy": {"userId": "u-abc12", "role": "cluster-owner"}}


def project_with(folder, own, **files):
    """A project whose `dev` has the settings `own`. Each of `files` is shared/NAME.yaml, as settings or as text."""
    for name, config in files.items():
        write_settings(folder / "shared" / f"{name}.yaml", config)
    return Project(write_project(folder, dev=own))


def merged(folder, own, **files):
    result = project_with(folder, own, **files).merged("dev")
    assert result.problems == []
    return result.settings


def over(folder, beneath, own):
    return merged(folder, {"include": ["shared/a.yaml"], **own}, a=beneath)


def cluster(folder, own, **templates):
    return merged(folder, {"templates": {"downstream": templates}, "downstream": {"east": own}})["downstream"]["east"]


def refused(folder, changes, **files):
    with pytest.raises(Refused) as refusal:
        project_with(folder, sample() | changes, **files).load("dev")
    return {problem.setting: problem.message for problem in refusal.value.problems}


def test_maps_merge_and_lists_replace_in_the_order_of_the_files(tmp_path):
    a = {
        "layout": "split",
        "cluster": {"location": "a", "tier": "Free", "authorizedIpRanges": [1, 2], "tags": {"a": 1}},
    }
    b = {"cluster": {"location": "b", "tier": "Standard", "authorizedIpRanges": [3]}}
    own = {"include": ["shared/a.yaml", "shared/b.yaml"], "cluster": {"location": "own", "tags": {}}}
    assert merged(tmp_path, own, a=a, b=b) == {
        "layout": "split",
        "cluster": {"location": "own", "tier": "Standard", "authorizedIpRanges": [3], "tags": {"a": 1}},
    }


def test_a_file_includes_from_its_own_folder_and_one_that_is_reached_twice_undoes_nothing(tmp_path):
    files = {
        "base": {"keyLifeDays": 1},
        "a": {"include": "base.yaml", "keyLifeDays": 2},
        "b": {"include": ["base.yaml"]},
    }
    assert merged(tmp_path, {"include": ["shared/a.yaml", "./shared/b.yaml"]}, **files) == {"keyLifeDays": 2}


def test_a_cluster_wins_over_its_templates_and_a_template_over_those_that_it_names(tmp_path):
    templates = {
        "base": {"wave": 1, "description": "base", "upgrades": {"drain": True}, "ingress": "none"},
        "large": {"template": "base", "wave": 2, "description": "large"},
        "audited": {"template": "base", "bindings": DEPLOY},
    }
    assert cluster(tmp_path, {"template": ["large", "audited"], "description": "own"}, **templates) == {
        **{"wave": 2, "description": "own", "upgrades": {"drain": True}, "ingress": "none", "bindings": DEPLOY}
    }


def test_an_environment_adjusts_an_included_template_and_the_included_cluster_still_wins(tmp_path):
    company = {
        "templates": {"downstream": {"standard": {"wave": 1, "description": "company"}}},
        "downstream": {"east": {"template": "standard"}, "west": {"template": "standard", "wave": 3}},
    }
    assert over(tmp_path, company, {"templates": {"downstream": {"standard": {"wave": 2}}}})["downstream"] == {
        "east": {"wave": 2, "description": "company"},
        "west": {"wave": 3, "description": "company"},
    }


def test_only_the_two_placeholders_are_replaced(tmp_path):
    text = "${ranchstack:environment}/${ranchstack:cluster} ${HOME} $cluster {0} \\1 $unset"
    template = {"description": text, "bindings": {f"{CLUSTER}-admins": {"role": "a"}}, "list": [{"a": CLUSTER}]}
    assert cluster(tmp_path, {"template": "t", "bindings": {"east-admins": {"group": "b"}}}, t=template) == {
        "description": "dev/east ${HOME} $cluster {0} \\1 $unset",
        "bindings": {"east-admins": {"role": "a", "group": "b"}},
        "list": [{"a": "east"}],
    }


def test_a_misspelt_placeholder_stays_text_with_a_warning(tmp_path):
    loaded = project_with(tmp_path, sample(downstream={"apps": {"description": "${ranchstack:env}"}})).load("dev")
    assert loaded.settings.downstream["apps"].description == "${ranchstack:env}"
    assert "downstream.apps.description" in [warning.setting for warning in loaded.warnings]


def test_unset_drops_a_layer_a_cluster_a_template_and_a_setting(tmp_path):
    company = {
        "backups": {"region": "us-east-1"},
        "templates": {"downstream": {"t": {"wave": 1, "bindings": DEPLOY}}},
        "downstream": {name: {"template": "t", "wave": 2} for name in ("east", "west", "north")},
    }
    own = {"east": {"wave": UNSET, "bindings": {"deploy": UNSET}}, "west": UNSET, "north": {"template": UNSET}}
    assert over(tmp_path, company, {"backups": UNSET, "downstream": own}) == {
        "downstream": {"east": {"bindings": {}}, "north": {"wave": 2}}
    }


def test_what_was_unset_does_not_come_back_with_its_section(tmp_path):
    files = {"a": {"aws": {"accountId": "1"}}, "b": {"aws": UNSET}}
    own = {"include": ["shared/a.yaml", "shared/b.yaml"], "aws": {"assumeRoleArn": "2"}}
    assert merged(tmp_path, own, **files) == {"aws": {"assumeRoleArn": "2"}}


def test_null_stays_a_value_for_helm(tmp_path):
    beneath, own = ({"rancher": {"values": values}} for values in ({"a": 1, "b": None}, {"a": None}))
    assert over(tmp_path, beneath, own) == {"rancher": {"values": {"a": None, "b": None}}}


@pytest.mark.parametrize(
    ("beneath", "own", "kept"),
    [
        ({"kind": "aks", "location": "a", "network": {"b": 1}}, {"kind": "rke2"}, {}),
        ({"kind": "aks", "location": "a"}, {"kind": "aks"}, {"location": "a"}),
        ({"kind": "aks", "location": "a"}, {"region": "b"}, {"kind": "aks", "location": "a"}),
        ({"location": "a", "region": "b", "regoin": "c"}, {"kind": "rke2"}, {"region": "b", "regoin": "c"}),
    ],
    ids=["another", "the-same", "inherited", "none-beneath"],
)
def test_a_section_of_another_kind_inherits_nothing_that_belongs_to_the_old_one(tmp_path, beneath, own, kept):
    assert over(tmp_path, {"cluster": beneath}, {"cluster": own})["cluster"] == kept | own


@pytest.mark.parametrize(
    ("beneath", "own"),
    [
        ({"hostname": "a", "tls": {}}, {"url": "b"}),
        ({"url": "a", "caFile": "b"}, {"hostname": "c"}),
        ({"tls": {"source": "supplied", "certificateFile": "a", "caFile": "b"}}, {"tls": {"source": "acme"}}),
    ],
)
def test_another_kind_of_rancher_or_certificate_starts_afresh(tmp_path, beneath, own):
    assert over(tmp_path, {"rancher": beneath}, {"rancher": own})["rancher"] == own


def test_a_cluster_of_another_kind_keeps_what_the_kinds_have_in_common(tmp_path):
    template = {"kind": "rke2", "kubernetesVersion": "a", "upgrades": {"drain": True}, "bindings": DEPLOY}
    rke1 = cluster(tmp_path, {"template": "t", "kind": "rke1"}, t=template)
    assert rke1 == {"kind": "rke1", "upgrades": {"drain": True}, "bindings": DEPLOY}
    imported = cluster(tmp_path, {"template": "t", "kind": "imported", "upgrades": UNSET}, t=template)
    assert imported == {"kind": "imported", "bindings": DEPLOY}


def test_an_error_names_the_template_and_the_file_once_for_all_clusters(tmp_path):
    company = {"templates": {"downstream": {"standard": {"wave": 0}}}, "keyLifeDays": 0, "cluster": {"teir": "a"}}
    clusters = {name: {"template": "standard"} for name in ("apps", "east", "west")} | {"north": {"wave": 0}}
    found = refused(tmp_path, {"include": ["shared/company.yaml"], "downstream": clusters}, company=company)
    assert {setting: message.partition(". ")[2] for setting, message in found.items()} == {
        "downstream.apps.wave": "It comes from template standard in shared/company.yaml. "
        "The same goes for 2 more clusters.",
        "downstream.north.wave": "",
        "keyLifeDays": "It comes from shared/company.yaml.",
        "cluster.teir": "Did you mean tier? It comes from shared/company.yaml.",
    }


def with_templates(own, **templates):
    return {"templates": {"downstream": templates}, "downstream": {"apps": own}}


@pytest.mark.parametrize(
    ("changes", "setting", "words"),
    [
        (with_templates({"template": "standrd"}, standard={}), "downstream.apps.template", "Did you mean standard?"),
        ({"gitops": {"apps": {"template": "fleet"}}}, "gitops.apps.template", "no template fleet"),
        (with_templates({"template": {"a": 1}}), "downstream.apps.template", "a template's name"),
        (
            with_templates({"template": "a"}, a={"template": "b"}, b={"template": "a"}),
            "downstream.apps.template",
            "a -> b -> a. Remove one link. It comes from template b in Pulumi.dev.yaml",
        ),
        (
            with_templates({"template": "t0"}, t17={}, **{f"t{n}": {"template": f"t{n + 1}"} for n in range(17)}),
            "downstream.apps.template",
            "limit of 16 templates",
        ),
        (
            with_templates({"template": "t", "bindings": {"deplyo": UNSET}}, t={"bindings": DEPLOY}),
            "downstream.apps.bindings.deplyo",
            "no such key is inherited. Did you mean deploy?",
        ),
        (
            with_templates({}, t={"bindings": DEPLOY})
            | {"downstream": json.dumps({"apps": {"template": "t", "bindings": {"deploy": None}}})},
            "downstream.apps.bindings.deploy",
            "write $unset in place of null",
        ),
        (with_templates({"bindings": {CLUSTER: {}, "apps": {}}}), "downstream.apps.bindings", "Keep one"),
        ({"policyExemptions": [UNSET]}, "policyExemptions", "replaced whole"),
        ({"promoteFrom": CLUSTER}, "promoteFrom", "only inside downstream.NAME"),
        ({"templates": {"downstrem": {}}}, "templates.downstrem", "Did you mean downstream?"),
        ({"templates": {"downstream": {"a": [1]}}}, "templates.downstream.a", "must be a map"),
        ({"templates": "standard"}, "templates", "must be a map"),
        (
            {"templates": {"gitops": {"t": {"flux": {"path": "a"}}}}, "gitops": {"apps": {"template": "t"}}},
            "gitops.apps.flux.url",
            "gitops.apps.flux comes from template t in Pulumi.dev.yaml",
        ),
        ({"include": {"a": 1}}, "include", "a list of paths"),
        ({"include": ["a\0b"]}, "include", "a list of paths"),
        ({"include": ["shared/none.yaml"]}, "include", "in Pulumi.dev.yaml, shared/none.yaml is not a file"),
        ({"include": ["a" * 5000]}, "include", "is not a file"),
        ({"include": ["Pulumi.common.yaml"]}, "include", "counts as an environment"),
        ({"includes": ["a.yaml"]}, "includes", "Did you mean include?"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(tmp_path, changes, setting, words):
    found = refused(tmp_path, changes)
    assert found.keys() == {setting} and words in found[setting]


@pytest.mark.parametrize(
    ("content", "setting", "words"),
    [
        ({"versions": {"flux": "2.18.3"}}, "versions", "cannot be shared"),
        ({"disposable": True}, "disposable", "cannot be shared"),
        ({"adopt": {"a": "b"}}, "adopt", "cannot be shared"),
        ({"adminPassword": "a canary"}, "adminPassword", "Rotate it"),
        ({"adminPassword": SECRET}, "adminPassword", "config set --secret"),
        ({"rancher": {"values": {"a": SECRET}}}, "rancher.values.a", "nothing would decrypt"),
        ({"rancher": {"values": {"password": "a canary"}}}, "rancher.values.password", "secretValues"),
        ({"include": ["a.yaml"]}, "include", "cycle: shared/a.yaml -> shared/a.yaml"),
        ("config: {aws:region: a}", "aws:region", "Pulumi never sees"),
        ("config: {backups: {}}", "backups", "Write it as ranchstack:backups"),
        ("ranchstack:backups: {}", "ranchstack:backups", "Indent it under config"),
        ("environment: [shared]", "environment", "outside config"),
        ("config: [a]", "config", "must be a map"),
        ("config:\n  ranchstack:backups:\n", "backups", "has no value"),
        ("config: {ranchstack:backups: {retention: 030}}", "backups.retention", "030 becomes 24"),
        (
            "config: {ranchstack:templates: {gitops: {a: {flux: {values: {b: no}}}}}}",
            "templates.gitops.a.flux.values.b",
            "true or false",
        ),
        ("config: [", "shared/a.yaml", "not valid YAML"),
    ],
)
def test_what_an_included_file_may_not_hold_is_refused_by_the_files_name(tmp_path, content, setting, words):
    found = refused(tmp_path, {"include": ["shared/a.yaml"]}, a=content)
    assert found.keys() == {setting} and words in found[setting]
    assert "shared/a.yaml" in str(found) and "canary" not in str(found)


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "is not a file" in refused(tmp_path, {"include": ["pipe"]})["include"]


def test_an_included_file_may_be_empty_or_have_a_bom_crlf_and_anchors(tmp_path):
    text = "\ufeffusual: &days 30\r\nconfig:\r\n  ranchstack:keyLifeDays: *days\r\n"
    assert merged(tmp_path, {"include": ["shared/a.yaml", "shared/b.yaml"]}, a=text, b="") == {"keyLifeDays": 30}


def fleet_of(template):
    return {
        "templates": {"downstream": {"t": template}},
        "downstream": {f"c{n}": {"template": "t"} for n in range(500)},
    }


@pytest.mark.parametrize(
    ("own", "files", "words"),
    [
        ({"include": "shared/f0.yaml"}, {f"f{n}": {"include": f"f{n + 1}.yaml"} for n in range(9)}, "limit of 8 files"),
        ({"include": [f"shared/f{n}.yaml" for n in range(51)]}, {f"f{n}": "" for n in range(51)}, "limit of 50 files"),
        ({"include": ["shared/a.yaml", "shared/b.yaml"]}, dict.fromkeys("ab", "a: &a " + "a" * 600_000), "1024 KiB"),
        (fleet_of({"description": "a" * 20_000}), {}, "limit of 8192 KiB"),
        (fleet_of({"a": [0] * 500}), {}, "limit of 200000 values"),
        ({"downstream": {"a" * 1000: {"description": CLUSTER * 10_000}}}, {}, "limit of 8192 KiB"),
    ],
    ids=["depth", "count", "size", "text", "values", "placeholders"],
)
def test_input_past_a_limit_is_refused(tmp_path, own, files, words):
    [problem] = project_with(tmp_path, own, **files).merged("dev").problems
    assert words in problem.message


def test_the_projects_file_includes_from_its_own_folder_and_lies_between_the_others(tmp_path):
    company = {"keyLifeDays": 1, "layout": "split", "backups": {"retention": 1, "region": "a", "intervalHours": 1}}
    project = project_with(tmp_path, {"backups": {"region": "own"}, "keyLifeDays": UNSET, "layout": UNSET}, a=company)
    (tmp_path / "stacks").mkdir()
    (tmp_path / "Pulumi.dev.yaml").rename(tmp_path / "stacks/Pulumi.dev.yaml")
    shared = {"include": ["shared/a.yaml"], "keyLifeDays": 2, "backups.retention": 2, "backups.region": "b"}
    manifest = {"name": "a", "stackConfigDir": "stacks", "config": {f"ranchstack:{k}": v for k, v in shared.items()}}
    (tmp_path / "Pulumi.yaml").write_text(json.dumps(manifest))

    result = project.merged("dev")

    assert (result.problems, result.settings) == (
        [],
        {"backups": {"retention": 2, "region": "own", "intervalHours": 1}},
    )
    origins = [result.origins.by_place["backups", key][0].file for key in ("intervalHours", "retention", "region")]
    assert origins == ["shared/a.yaml", "Pulumi.yaml", "stacks/Pulumi.dev.yaml"]
    write_settings(project.settings_file("dev"), {"include": ["../shared/a.yaml"]})
    assert project.merged("dev").settings["layout"] == "split"


def scattered(value, chance):
    """Return two maps that merge to `value`, with keys in any order."""
    beneath, above = {}, {}
    for key, inner in chance.sample(list(value.items()), len(value)):
        if isinstance(inner, dict) and chance.random() < 0.7:
            beneath[key], above[key] = scattered(inner, chance)
        else:
            chance.choice([beneath, above])[key] = inner
    return beneath, above


def as_the_program_reads(project, monkeypatch):
    config = project.written("dev").config
    texts = {key: one if isinstance(one, str) else json.dumps(one, sort_keys=True) for key, one in config.items()}
    monkeypatch.setenv("PULUMI_CONFIG", json.dumps(texts))
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr("pulumi.get_project", lambda: "ranchstack")
    return configured_environment(StackId("dev", "rancher"))


def what_is_recorded(environment):
    stacks = stacks_of("dev", environment.settings)
    digests = [settings_digest(environment, stack) for stack in stacks]
    return digests, fingerprints(environment, stacks, {}), plan_inputs_digest(environment)


@pytest.mark.parametrize("seed", range(5))
def test_settings_that_move_to_files_and_templates_keep_their_digests_and_their_order(tmp_path, monkeypatch, seed):
    flags = {"extraArgs": {"kubelet": {"v": 2, "max-pods": 250, "cpu-manager-policy": "static"}}}
    full, chance = sample("staging", promoteFrom=None, keyLifeDays=30, downstream={"apps": flags}), random.Random(seed)
    project = project_with(tmp_path, full)
    before = as_the_program_reads(project, monkeypatch)
    recorded = what_is_recorded(before)
    own = {name: full.pop(name) for name in ("versions", "disposable")}
    for section in ("downstream", "gitops"):
        template, rest = scattered(full[section]["apps"], chance)
        full[section]["apps"] = rest | {"template": "t"}
        full.setdefault("templates", {})[section] = {"t": template}
    beneath, above = scattered(full, chance)

    project = project_with(tmp_path, own | above | {"include": ["shared/a.yaml"]}, a=beneath)

    after = as_the_program_reads(project, monkeypatch)
    assert after.settings.model_dump_json() == before.settings.model_dump_json()
    assert what_is_recorded(after) == what_is_recorded(project.load("dev")) == recorded


def test_a_file_is_read_anew_after_an_edit_and_no_reader_changes_what_the_next_gets(tmp_path):
    project = project_with(tmp_path, {"include": ["shared/a.yaml"], "aws": {"accountId": "1"}}, a={"keyLifeDays": 1})
    project.written("dev").ours["aws"].clear()
    assert project.merged("dev").settings == {"keyLifeDays": 1, "aws": {"accountId": "1"}}
    write_settings(tmp_path / "shared/a.yaml", {"keyLifeDays": 2})
    assert project.merged("dev").settings["keyLifeDays"] == 2


def test_a_secret_in_a_template_that_no_cluster_uses_is_refused(tmp_path):
    templates = {"gitops": {"other": {"flux": {"url": "https://bob:hunter2hunter2@git.example.com/fleet"}}}}
    [(setting, message)] = refused(tmp_path, {"templates": templates}).items()
    assert setting == "templates.gitops.other.flux.url"
    assert "Pulumi.dev.yaml" in message and "hunter2" not in message


def test_an_environment_does_not_inherit_a_promotion_from_itself(tmp_path):
    message = refused(tmp_path, {"include": ["shared/a.yaml"]}, a={"promoteFrom": "dev"})["promoteFrom"]
    assert UNSET in message and "shared/a.yaml" in message
