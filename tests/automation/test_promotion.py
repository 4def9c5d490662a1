from types import SimpleNamespace

import pytest

from ranchstack.automation import Project, Refused, check
from ranchstack.automation.promotion.editing import with_versions
from ranchstack.automation.promotion.gate import require_promoted
from ranchstack.automation.promotion.history import stored_history
from ranchstack.automation.promotion.promote import promote
from ranchstack.automation.promotion.step import safe_step
from ranchstack.automation.status import LayerStatus
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import Part, StackId
from ranchstack.program.versions.proven import after_success, used_versions
from tests.support.settings import sample, without_rancher_backup, write_project

PROD = StackId("prod")


def prod(folder, **versions):
    versions = {"kubernetes": "1.34.9"} | versions
    return (
        Project(write_project(folder, prod=without_rancher_backup(sample("prod", versions=versions))))
        .load("prod")
        .settings
    )


def step(folder, source, **versions):
    """Return the versions that change, and the notes."""
    settings = prod(folder, **versions)
    running = used_versions(settings, PROD)
    taken = safe_step("prod", settings, running, {name: [version] for name, version in running.items()} | source)
    moved = {name: version for name, version in taken.versions.items() if version != running[name]}
    return moved, " ".join(taken.notes)


def test_a_long_step_stops_at_the_first_hop_that_the_source_ran(tmp_path):
    old = {"rancher": "2.12.3", "kubernetes": "1.33.5", "downstream": "v1.33.5+rke2r1"}
    moved, notes = step(tmp_path, {"rancher": ["2.12.3", "2.13.1", "2.13.2", "2.14.3"]}, **old)
    assert moved == {"rancher": "2.13.2"}
    assert "Promote again after `up` for 2.14.3" in notes and "unpromoted" not in notes

    moved, notes = step(tmp_path, {"rancher": ["2.14.3"]}, **old)
    assert moved == {"rancher": "2.13.3"}
    assert "--allow unpromoted" in notes


def test_kubernetes_waits_for_the_rancher_that_can_run_on_it(tmp_path):
    moved, notes = step(tmp_path, {"rancher": ["2.14.3"], "kubernetes": ["1.35.6"]}, rancher="2.13.3")
    assert moved == {"rancher": "2.14.3"}
    assert "kubernetes stays at 1.34.9 for now: rancher would still run 2.13.3" in notes
    assert "two steps" not in notes


def test_a_hop_to_flux_2_18_takes_a_chart_that_can_migrate(tmp_path):
    assert step(tmp_path, {"flux": ["2.19.0"]}, flux="2.17.2")[0] == {"flux": "2.18.3"}


def test_a_version_moves_one_minor_at_a_time_if_its_layer_guards_it(tmp_path, monkeypatch):
    source = {"traefik": ["39.1.2", "39.3.0"]}
    assert step(tmp_path, source)[0] == {"traefik": "39.3.0"}
    monkeypatch.setattr(LAYERS["cluster"].versions, "guarded", ("kubernetes", "traefik"))
    assert step(tmp_path, source)[0] == {"traefik": "39.1.2"}


def test_nothing_is_promoted_backwards(tmp_path):
    assert step(tmp_path, {"rancher": ["2.13.3"]}) == ({}, "rancher stays at 2.14.3: 2.13.3 would be a downgrade.")


def test_only_the_minor_carries_over_from_rke2_to_aks(tmp_path):
    moved, notes = step(tmp_path, {"kubernetes": ["1.35.6+rke2r1"], "traefik": []})
    assert moved == {"kubernetes": "1.35"}
    assert "traefik stays at 39.0.9" in notes
    assert step(tmp_path, {"kubernetes": ["1.34.10+rke2r1"]})[0] == {}


@pytest.mark.parametrize(
    ("staging", "allow", "refused"),
    [
        ({"rancher": ["2.13.3"]}, [], True),
        ({}, [], True),
        ({"rancher": ["2.13.3"]}, ["unpromoted"], False),
        ({"rancher": ["2.14.3", "2.15.0"]}, [], False),
    ],
)
def test_up_takes_only_a_version_that_has_run_in_the_source(tmp_path, staging, allow, refused):
    try:
        require_promoted(
            prod(tmp_path), [(PROD, {"provenVersions": {"rancher": ["2.13.3"]}})], {"staging": staging}.get, allow
        )
        problems = []
    except Refused as refusal:
        problems = [problem.setting for problem in refusal.problems]
    assert problems == (["versions.rancher"] if refused else [])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_only_the_versions_are_rewritten(ending, bom):
    text = """# Ours.
config:
    ranchstack:versions:
        rancher: 2.13.3     # see the change board
        flux: '2.17.2'
    ranchstack:other: {rancher: 2.13.3,   list: [1,2]}
"""
    expected = text.replace("2.13.3 ", '"2.14.3" ').replace("'2.17.2'", '"2.18.3"')
    expected = expected.replace("        rancher", '        fluxSync: "1.15.0"\n        rancher')
    versions = {"rancher": "2.14.3", "flux": "2.18.3", "fluxSync": "1.15.0"}
    assert with_versions(bom + text.replace("\n", ending), versions) == bom + expected.replace("\n", ending)


def test_a_version_that_is_a_yaml_alias_must_be_edited_by_hand():
    with pytest.raises(Refused, match="by hand"):
        with_versions("shared: &v 2.13.3\nconfig:\n  ranchstack:versions:\n    rancher: *v\n", {"rancher": "2.14.3"})


def promotion(folder, source, **changes):
    """Promote the versions that `source` has run into the shipped prod."""
    project = Project(write_project(folder, prod=sample("prod", **changes), staging=sample("staging")))
    status = LayerStatus(StackId("staging"), last_result="succeeded", history=source)
    staging = SimpleNamespace(name="staging", status=lambda: [status])
    return promote(staging, SimpleNamespace(name="prod", project=project, version_history=dict))


def promoted(folder, source, **changes):
    """Return the versions of Rancher and of its backup chart in prod's file after a promotion."""
    promotion(folder, source, **changes)
    project = Project(folder)
    assert check(project, "prod").problems == []
    versions = project.load("prod").settings.versions
    return versions.rancher, versions.rancher_backup


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ({"rancher": ["2.14.3"]}, ("2.14.3", "109.0.1+up10.0.1")),
        ({"rancher": ["2.14.3"], "rancherBackup": ["109.0.4+up10.0.4"]}, ("2.14.3", "109.0.4+up10.0.4")),
        (
            {"rancher": ["2.14.3", "2.15.0"], "rancherBackup": ["109.0.4+up10.0.4", "110.0.0+up11.0.0"]},
            ("2.14.3", "109.0.4+up10.0.4"),
        ),
        ({"rancher": ["2.13.5"]}, ("2.13.5", "108.0.2+up9.0.2")),
    ],
    ids=["the source takes no backups", "it does", "one hop", "a patch"],
)
def test_the_backup_chart_follows_rancher(tmp_path, source, written):
    old = {"rancher": "2.13.3", "rancherBackup": "108.0.2+up9.0.2", "kubernetes": "1.34"}
    assert promoted(tmp_path, source, versions=old) == written


def test_the_chart_that_follows_rancher_needs_no_consent_if_the_source_takes_no_backups(tmp_path):
    settings = Project(write_project(tmp_path, prod=sample("prod"))).load("prod").settings
    running = {"rancher": ["2.13.3"], "rancherBackup": ["108.0.2+up9.0.2"]}
    require_promoted(settings, [(PROD, {"provenVersions": running})], {"staging": {"rancher": ["2.14.3"]}}.get, [])


def test_a_version_that_one_cluster_sets_for_itself_is_named_in_the_notes(tmp_path):
    own = {"downstream": {"apps": {"kubernetesVersion": "v1.34.9+rke2r2"}}}
    notes = " ".join(promotion(tmp_path, {}, **own, gitops={"apps": {"flux": {"version": "2.18.3"}}}).notes)
    assert "downstream.apps.kubernetesVersion stays at v1.34.9+rke2r2" in notes
    assert "gitops.apps.flux.version stays at 2.18.3" in notes


OLD, NEW = "v1.34.8+rke2r1", "v1.34.9+rke2r1"
OWN, OWN_FLUX = "downstream.apps.kubernetesVersion", "gitops.apps.flux.version"
CANARY = "downstream.canary.kubernetesVersion"


def gated(folder, source, *, own=None, last=OLD, shared=OLD, flux=None, proven=None, left_out=()):
    """Return the refusals of an `up` of prod, whose cluster was last given `last` and Flux 2.18.3."""
    edits = {"downstream": {"apps": {"kubernetesVersion": own}}, "gitops": {"apps": {"flux": {"version": flux}}}}
    config = sample("prod", versions={"downstream": shared, "flux": "2.18.3"}, **edits)
    settings = Project(write_project(folder, prod=config)).load("prod").settings
    outputs = {
        "provenVersions": {"downstream": [shared]} if proven is None else proven,
        "downstreamVersions": {"apps": last},
        "fluxVersions": {"apps": "2.18.3"},
    }
    try:
        require_promoted(settings, [(PROD, outputs)], {"staging": source}.get, [], left_out)
    except Refused as refusal:
        return {problem.setting: problem.message for problem in refusal.problems}
    return {}


def test_a_clusters_own_version_must_have_run_in_the_source(tmp_path):
    source = {"downstream": [OLD], "flux": ["2.18.3"]}
    assert gated(tmp_path, source, own=NEW, flux="2.18.4").keys() == {OWN, OWN_FLUX}
    assert gated(tmp_path, {CANARY: [OLD]}, own=NEW).keys() == {OWN}
    assert gated(tmp_path, {"downstream": [NEW], "flux": ["2.18.4"]}, own=NEW, flux="2.18.4") == {}
    assert gated(tmp_path, source, own=NEW, left_out=[Part("downstream", "apps")]) == {}


def test_a_version_that_one_cluster_ran_in_the_source_is_proven_for_any(tmp_path):
    source = {"downstream": [OLD], CANARY: [NEW], "flux": ["2.18.3"], "gitops.canary.flux.version": ["2.18.4"]}
    assert gated(tmp_path, source, own=NEW, flux="2.18.4") == {}
    assert gated(tmp_path, source, shared=NEW, proven={"downstream": [OLD]}) == {}


@pytest.mark.parametrize("proven", [{}, {"downstream": [NEW]}], ids=["no cluster had the shared one", "another had"])
def test_dropping_an_override_is_a_move_to_the_shared_version(tmp_path, proven):
    refusals = gated(tmp_path, {"downstream": [OLD]}, shared=NEW, proven=proven)
    assert f"apps moves to the shared {NEW}, which has not run in staging" in refusals[OWN]
    assert gated(tmp_path, {"downstream": [NEW]}, shared=NEW, proven=proven) == {}


def test_pinning_a_first_deployment_and_going_back_from_a_failed_upgrade_are_not_gated(tmp_path):
    source = {"downstream": ["v1.35.1+rke2r1"]}
    assert gated(tmp_path, source, own=OLD) == {}
    assert gated(tmp_path, source, own=NEW, last=None) == {}
    assert gated(tmp_path, source, last=NEW) == {}
    assert gated(tmp_path, source, own=OLD, last=NEW, proven={OWN: [OLD]}) == {}


def test_rke1_in_the_source_says_nothing_of_rke2(tmp_path):
    assert gated(tmp_path, {"downstream.legacy.kubernetesVersion": ["v1.32.6-rancher1-1"]}, own=NEW) == {}


def test_an_own_version_is_remembered_for_as_long_as_its_cluster(tmp_path):
    stack = StackId("prod", "downstream")

    def after(history, own):
        config = sample("prod", versions={"downstream": OLD}, downstream={"apps": {"kubernetesVersion": own}})
        return after_success(history, Project(write_project(tmp_path, prod=config)).load("prod").settings, stack)

    assert after({OWN: [OLD], CANARY: [OLD]}, NEW) == {OWN: [OLD, NEW]}
    assert after({OWN: [NEW]}, None) == {OWN: [NEW], "downstream": [OLD]}
    assert LayerStatus(stack, history={OWN: [NEW], "downstream": [OLD]}).versions == {"downstream": OLD}


@pytest.mark.parametrize(("result", "own"), [("succeeded", {CANARY: [NEW]}), ("failed", {})])
def test_a_state_of_0_2_0_proves_an_own_version_if_its_last_run_succeeded(result, own):
    outputs = {"provenVersions": {"downstream": [OLD]}, "downstreamVersions": {"apps": OLD, "canary": NEW}}
    assert stored_history(outputs, lambda: {"kind": "update", "result": result}) == {"downstream": [OLD], **own}


def test_the_notes_say_what_the_source_ran_in_place_of_an_own_version(tmp_path):
    notes = " ".join(promotion(tmp_path, {OWN: [OLD]}, downstream={"apps": {"kubernetesVersion": NEW}}).notes)
    assert f"In the source it was last {OLD}. It has not run there" in notes


def test_a_version_that_breaks_another_setting_is_not_written(tmp_path):
    removed = {"apps": {"extraArgs": {"kubelet": {"pod-infra-container-image": "pause"}}}}
    with pytest.raises(Refused, match=r"(?s)nothing was written.*removed this flag"):
        promoted(tmp_path, {"downstream": ["v1.35.7+rke2r1"]}, downstream=removed)
    assert "v1.35.7" not in (tmp_path / "Pulumi.prod.yaml").read_text()
