"""What is backed up before it is deleted, judged from the states that 0.2.0 stored."""

import json
from datetime import UTC, datetime

import pytest

from ranchstack.automation import LayerReport, Observer, Project, Refused, Result, RunOptions
from ranchstack.automation.backups.before_update import BeforeUpdate
from ranchstack.automation.backups.last_backups import LastBackups
from ranchstack.automation.pulumi_cli.state import name_of, outputs_of, revealed, root_of
from ranchstack.automation.report import Step
from ranchstack.components.backups.client import StoredObject
from ranchstack.probes import on_demand
from ranchstack.probes.backup_types import Ec2Servers, Failed
from ranchstack.program.layers.downstream.server_tokens import unkept_clusters
from ranchstack.program.stacks import StackId
from tests.support.fake_engine import FakeEngine
from tests.support.settings import changed, write_project
from tests.support.stored_state import load

APPS, KEY = "downstream.apps.cluster", "rancher.backup.key"
SAVED_KEY = "unkept:rancher"


class Stored:
    """A fake runner and its backend, with a stored state."""

    def __init__(self, release, *allow):
        _, self.config, stacks = load(release)
        self.states = {StackId.parse(name): revealed(state) for name, state in stacks.items()}
        self.options, self.observer, self.backend = RunOptions(allow=allow), Observer(), self
        self.engine = FakeEngine({on_demand.take: self._take, on_demand.running_versions: self._running_versions})
        self.requests, self.failing, self.connected = [], set(), False

    def deployed(self):
        return list(self.states)

    def deployments(self, stacks):
        return {stack: {"resources": self.states[stack]} for stack in stacks}

    def also_allow(self, names):
        pass

    def _take(self, sources, servers, **_):
        self.requests.append((sources, servers))
        snapshot = StoredObject("last", 1, datetime.now(UTC))
        return {source: Failed("no room") if source in self.failing else snapshot for source in sources}

    def _running_versions(self, clusters, **_):
        return dict.fromkeys(clusters, "v1.34.9") if self.connected else {}

    def resource(self, name):
        return next(resource for state in self.states.values() for resource in state if name_of(resource) == name)

    def drop(self, name):
        self.states = {
            stack: [resource for resource in state if name_of(resource) != name] for stack, state in self.states.items()
        }

    def unpublish(self, key):
        for state in self.states.values():
            root_of(state)["outputs"].pop(key, None)

    def destroy(self, *layers, protected=True):
        states = {stack: state for stack, state in self.states.items() if not layers or stack.layer in layers}
        return LastBackups.before_destroy(self, states, protected=protected)

    def up(self, folder, operation, name, protected=False, **changes):
        environment = Project(write_project(folder, prod=changed(self.config, **changes))).load("prod")
        step = Step(operation, self.resource(name)["type"], name, self.resource(name)["urn"])
        previewed = [LayerReport(next(iter(self.states)), Result.SUCCEEDED, [step])]
        return BeforeUpdate(self, environment, self.states, previewed, protected=protected)


def sources(backups):
    assert backups.problems == []
    return [backup.source for backup in backups.run()]


def consents(backups):
    return [problem.message.partition("`--allow ")[2].partition("`")[0] for problem in backups.problems]


def test_destroy_backs_up_each_cluster_and_rancher_but_not_an_imported_cluster():
    stored = Stored("0.2.0-split-aks", SAVED_KEY)
    last = stored.destroy()
    assert stored.requests == [], "nothing is taken before the confirmation"
    assert list(map(str, last.run())) == [
        "the cluster apps is to be deleted; apps is backed up as last",
        "Rancher is to be deleted; local-rancher is backed up as last",
    ]
    assert sources(stored.destroy("downstream", "gitops")) == ["apps"]
    assert sources(stored.destroy("gitops")) == sources(stored.destroy(protected=False)) == []


def test_destroy_finds_the_management_clusters_servers_with_no_settings():
    stored, role = Stored("0.2.0-rke2"), "arn:aws:iam::123456789012:role/deploy"
    stored.resource("cluster.aws")["inputs"]["assumeRoles"] = json.dumps([{"roleArn": role}])
    assert sources(stored.destroy()) == ["apps", "local", "local"]
    assert stored.requests == [(["apps", "local"], Ec2Servers("us-east-1", role))]


@pytest.mark.parametrize(
    ("release", "operation", "name", "changes", "taken"),
    [
        ("0.2.0-rke2", "delete", APPS, {"downstream": None}, ["apps"]),
        ("0.2.0-rke2", "delete", APPS, {"downstream": None, "disposable": True, "protected": True}, ["apps"]),
        ("0.2.0-rke2", "delete", APPS, {"downstream": None, "disposable": True}, []),
        ("0.2.0-rke2", "replace", APPS, {}, ["apps"]),
        ("0.2.0-rke2", "replace", "cluster.server-1", {}, []),
        ("0.2.0-split-aks", "replace", "cluster.aks", {}, ["local-rancher"]),
    ],
    ids=[
        "removed",
        "removed as protection goes",
        "disposable",
        "replaced",
        "resource server of three",
        "rancher's cluster",
    ],
)
def test_up_backs_up_what_it_deletes(tmp_path, release, operation, name, changes, taken):
    assert sources(Stored(release).up(tmp_path, operation, name, **changes)) == taken


@pytest.mark.parametrize(("connected", "taken"), [(False, []), (True, ["apps"])])
def test_a_paused_cluster_is_backed_up_only_if_its_nodes_have_joined_since(connected, taken):
    stored = Stored("0.2.0-split-aks")
    stored.unpublish("kubeconfigs")
    stored.connected = connected
    assert sources(stored.destroy("downstream")) == taken


def test_a_deletion_with_no_bucket_or_a_failed_backup_needs_its_own_consent():
    stored = Stored("0.2.0-split-aks", SAVED_KEY)
    stored.failing = {"apps"}
    with pytest.raises(Refused, match=r"failed: no room.*--allow no-backup:downstream\.apps"):
        stored.destroy().run()

    stored.unpublish("backupFolders")
    assert consents(stored.destroy()) == ["no-backup:downstream.apps", "no-backup:rancher"]
    with pytest.raises(Refused):
        stored.destroy().run()
    stored.options = RunOptions(allow=[SAVED_KEY, *consents(stored.destroy())])
    assert sources(stored.destroy()) == []


def test_the_only_copy_of_the_key_to_ranchers_backups_is_not_deleted_without_consent(tmp_path):
    stored = Stored("0.2.0-split-aks", "no-backup:rancher", KEY)
    assert consents(stored.destroy()) == [SAVED_KEY]
    del outputs_of(stored.states[StackId("prod", "backups")])["backupFolders"]["local-rancher"]  # that layer ran first
    assert consents(stored.up(tmp_path, "delete", KEY, rancher={"backup": None})) == [SAVED_KEY]

    kept = {"type": "aws:ssm/parameter:Parameter", "urn": "::rancher.backup.kept-key"}
    stored.states[StackId("prod", "rancher")].append(kept)
    assert stored.destroy().problems == []


def test_the_only_copy_of_a_server_token_is_not_deleted_without_consent(tmp_path):
    stored = Stored("0.2.0-split-aks", SAVED_KEY)
    stored.drop("downstream.apps.server-token.1")
    assert outputs_of(stored.states[StackId("prod", "downstream")])["serverTokens"]["apps"]
    [problem] = stored.destroy().problems
    assert "`ranchstack output prod serverTokens.apps --show-secrets`" in problem.message
    assert consents(stored.destroy()) == ["unkept:downstream.apps"]
    # The other cluster stays, and with it the output.
    assert stored.up(tmp_path, "delete", APPS, downstream={"apps": None}, gitops=None).problems == []


@pytest.mark.parametrize(
    ("stores", "needs_consent"),
    [([None, "none"], True), (["none", None], True), ([None, None], False)],
    ids=["no store now", "a store came later", "always a store"],
)
def test_the_token_of_a_cluster_that_was_removed_earlier_is_not_deleted_without_consent(
    tmp_path, stores, needs_consent
):
    stored = Stored("0.2.0-split-aks", SAVED_KEY, "unkept:downstream.apps")
    outputs = root_of(stored.states[StackId("prod", "downstream")])["outputs"]
    outputs["serverTokens"]["old"] = outputs["serverTokens"]["apps"]
    for store, clusters in zip(stores, [{"old": {}}, {}], strict=True):
        config = changed(stored.config, backups={"tokenStore": store and {"kind": store}}, downstream=clusters)
        settings = Project(write_project(tmp_path, prod=config)).load("prod").settings
        outputs["unkeptServerTokens"] = unkept_clusters(settings, outputs)
    assert consents(stored.destroy()) == (["unkept:downstream.old"] if needs_consent else [])
