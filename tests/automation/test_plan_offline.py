"""What a layer shows that the engine cannot preview, against states that a real engine stored."""

import json

import pytest

from ranchstack.automation import LayerReport, Project, Result
from ranchstack.automation.graph import PlannedResource, planned_resources
from ranchstack.automation.kept import with_kept
from ranchstack.automation.offline import removal_steps, with_offline_steps
from ranchstack.automation.pulumi_cli.state import name_of
from ranchstack.automation.report import Step
from ranchstack.program.extensions.ownership import COMPONENT
from ranchstack.program.stacks import Part, StackId
from tests.support import stored_state
from tests.support.settings import changed, write_project

# The stored release created it, and this one does not.
RETIRED = "rancher2:index/clusterSync:ClusterSync"


def load(name):
    environment, config, stacks = stored_state.load(name)
    states = {StackId.parse(stack): [one for one in state if one["type"] != RETIRED] for stack, state in stacks.items()}
    return environment, config, states


def planned(folder, environment, config, **changes):
    return planned_resources(
        Project(write_project(folder, **{environment: changed(config, **changes)})).load(environment)
    )


def operations(layers):
    return {step.name: step.operation for layer in layers for step in layer.steps}


def waiting(states):
    return [LayerReport(stack, Result.WAITING) for stack in states]


def removed(steps):
    return {name: operation for name, operation in steps.items() if operation != "create"}


def named(states, name):
    return next(one for state in states.values() for one in state if name_of(one) == name)


def rename(states, old, new):
    named(states, old)["urn"] = named(states, old)["urn"].removesuffix(old) + new


@pytest.mark.parametrize("name", ["0.2.0", "0.2.0-split-aks", "0.2.0-rke2"])
def test_no_deletion_is_invented_for_unchanged_settings(tmp_path, name):
    environment, config, states = load(name)
    steps = operations(with_offline_steps(waiting(states), planned(tmp_path, environment, config), states))
    assert removed(steps) == {}
    assert steps.keys().isdisjoint(name_of(one) for state in states.values() for one in state)


def test_a_renamed_cluster_shows_its_deletion_and_its_successor(tmp_path):
    environment, config, states = load("0.2.0-split-aks")
    clusters = {"apps": None, "web": config["downstream"]["apps"]}
    graph = planned(tmp_path, environment, config, downstream=clusters, gitops=None)
    backups, downstream = StackId("prod", "backups"), StackId("prod", "downstream")
    declared = {one["urn"]: {} for one in states[backups]}
    previewed = [LayerReport(backups, Result.UNCHANGED, registered=declared), LayerReport(downstream, Result.WAITING)]
    first, second = with_offline_steps(previewed, graph, states)

    assert removed(operations([second])) == {
        **{f"downstream.apps{part}": "delete" for part in ("", ".cluster", ".snapshots", ".binding.deploy")},
        "downstream.apps.server-token.1": "forget",
    }
    created = next(step for step in second.steps if step.name == "downstream.web.cluster")
    assert (created.operation, created.offline) == ("create", True)
    assert created.urn == named(states, "downstream.apps.cluster")["urn"].replace(".apps.", ".web.")
    # These go in a second run of the layer, which no preview has.
    assert operations([first]) == {f"backups.apps.{part}": "delete" for part in ("user", "key", "policy")}
    assert first.result is Result.SUCCEEDED


def test_names_that_only_the_last_run_knows_are_neither_deleted_nor_created(tmp_path):
    environment, config, states = load("0.2.0")
    ingress = {
        "cluster": {"ingress": {"controller": "ingress-nginx"}},
        "versions": {"ingressNginx": "4.13.3", "traefik": None},
    }
    graph = planned(tmp_path, environment, config, **ingress)
    before = operations(with_offline_steps(waiting(states), graph, states))
    rename(states, "backups.apps.key", "backups.apps.key.3")
    rename(states, "gitops.apps.deploy-key", "gitops.apps.deploy-key.1")
    rename(states, "downstream.apps.binding.deploy", "downstream.apps.binding.its-first-key")
    [state] = states.values()
    token = named(states, "downstream.apps.server-token.1")
    state.append(token | {"urn": token["urn"].replace("token.1", "token.2")})
    state.append({"urn": "urn:pulumi:dev::ranchstack::my:index:Thing::downstream.mine", "type": "my:index:Thing"})

    assert operations(with_offline_steps(waiting(states), graph, states)) == before
    assert removed(before) == {}
    assert "cluster.ingress.ingress-nginx" not in before  # it has an alias


@pytest.mark.parametrize(("complete", "deleted"), [(True, {"old": "delete"}), (False, {})])
def test_a_projects_own_resources_show_as_deleted_only_if_the_graph_has_them_all(tmp_path, complete, deleted):
    environment, config, states = load("0.2.0-split-aks")
    stack, kind = StackId("prod", "downstream"), "tls:index/privateKey:PrivateKey"

    def urn(name):
        return f"urn:pulumi:{stack}::ranchstack::{COMPONENT}${kind}::{name}"

    states[stack] += [{"urn": urn(name), "type": kind} for name in ("old", "kept")]
    graph = planned(tmp_path, environment, config) + [
        PlannedResource(urn(name), kind, name, {}, False, False, extends=Part("downstream", "apps"))
        for name in ("kept", "new")
    ]
    layers = with_offline_steps(waiting(states), graph, states, has_all_extensions=complete)
    assert removed(operations(layers)) == deleted and "kept" not in operations(layers)
    assert [layer.stack for layer in layers if operations([layer]).get("new") == "create"] == [stack]


def test_a_removed_binding_is_not_taken_for_a_renamed_one(tmp_path):
    environment, config, states = load("0.2.0")
    bindings = {"deploy": None, "team": {"group": "okta_group://team", "role": "cluster-owner"}}
    graph = planned(tmp_path, environment, config, downstream={"apps": {"bindings": bindings}})
    steps = operations(with_offline_steps(waiting(states), graph, states, adopted=["downstream.apps.binding.team"]))
    assert removed(steps) == {"downstream.apps.binding.deploy": "delete", "downstream.apps.binding.team": "import"}


def test_the_engine_has_the_last_word(tmp_path):
    environment, config, states = load("0.2.0")
    graph = planned(tmp_path, environment, config, gitops=None)
    [stack], flux, key = states, named(states, "gitops.apps.flux2"), named(states, "gitops.apps.deploy-key")
    own = Step("delete", flux["type"], "gitops.apps.flux2", flux["urn"])
    [layer] = with_offline_steps([LayerReport(stack, Result.FAILED, [own], registered={key["urn"]: {}})], graph, states)
    assert [step for step in layer.steps if step.urn in (flux["urn"], key["urn"])] == [own]
    assert operations([layer])["gitops.apps.flux2-sync"] == "delete"
    assert with_offline_steps([LayerReport(stack, Result.UNCHANGED)], graph, states)[0].steps == []


def destroyed(states, *, keeping=()):
    layers = [
        LayerReport(stack, Result.SUCCEEDED, removal_steps([one for one in state if name_of(one) not in keeping]))
        for stack, state in states.items()
    ]
    layers = with_kept(layers, states, destroying=True)
    return operations(layers), {text.partition(":")[0] for layer in layers for text in layer.kept}


def test_destroy_does_not_delete_what_it_keeps_or_keep_what_is_in_a_cluster_that_it_deletes():
    _, _, states = load("0.2.0-split-aks")
    steps, kept = destroyed(states, keeping=["backups.bucket"])
    assert kept == {"backups.bucket", "downstream.serverTokens.key", "downstream.apps.server-token.1"}
    assert {steps[name] for name in ("downstream.apps.server-token.1", "backups.versioning")} == {"forget"}
    assert {steps[name] for name in ("gitops.apps.namespace", "rancher.namespace", "rancher.tls-ca")} == {"delete"}


def test_what_is_in_a_cluster_that_goes_on_running_is_kept():
    _, _, states = load("0.2.0-split-aks")
    del states[StackId("prod", "cluster")]
    flux = StackId("prod", "gitops", "apps")
    states[StackId("prod", "gitops", "edge")] = json.loads(json.dumps(states[flux]).replace(".apps", ".edge"))
    steps, kept = destroyed(states)
    assert steps["downstream.edge.cluster"] == "delete"  # it is imported, so that is only Rancher's record of it
    assert {"gitops.edge.namespace", "rancher.namespace", "rancher.tls-ca"} <= kept
    assert "gitops.apps.namespace" not in kept
