"""The order of a rotation, against a model of the engine that can be stopped anywhere, and what is refused."""

import itertools
import json
from types import SimpleNamespace

import pytest

from ranchstack.automation import Observer, Project, Refused, RunOptions
from ranchstack.automation.rotation import Run, rotate
from ranchstack.automation.rotation.backup_keys import BackupKeys
from ranchstack.automation.rotation.steps import Key, KeyRotation, Steps
from ranchstack.components.generations import KeyGenerations, generation_name
from ranchstack.program import request, rotation
from ranchstack.program.layers import LAYERS
from ranchstack.program.stacks import StackId
from tests.support.applied import load
from tests.support.settings import SECRET, example, sample, write_project
from tests.support.token_states import users_own

OWNER, CONSUMER = StackId("prod", "backups"), StackId("prod", "downstream")
NAMES = ("apps", "edge")


class Killed(Exception):
    pass


class World:
    """Two stacks and some nodes. Like the engine, an `up` creates, then records its outputs, then deletes."""

    def __init__(self, allow=()):
        self.options, self.clusters = RunOptions(allow=allow), NAMES
        self.recorded = dict.fromkeys(NAMES, KeyGenerations())
        self.stored = {name: {0} for name in NAMES}
        self.given, self.on_nodes = dict.fromkeys(NAMES, 0), dict.fromkeys(NAMES, 0)
        self.verified = {(name, 0) for name in NAMES}
        self.unaccepted, self.stuck = set(), set()
        self.steps_left = None

    def tick(self):
        for name in NAMES:
            assert {self.given[name], self.on_nodes[name]} <= self.stored[name]
            assert len(self.stored[name]) <= 2
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise Killed

    def up(self, stacks, variables):
        asked = json.loads(variables.get(request.ROTATE, "{}"))
        if OWNER in stacks:
            wanted = self.recorded | {name: rotation.recorded({"keyGenerations": asked}, name) for name in asked}
            for name in NAMES:
                assert rotation.follows(self.recorded[name], wanted[name])
                self.stored[name] |= set(wanted[name].all)
                self.tick()
            self.recorded = wanted
            for name in NAMES:
                self.tick()
                self.stored[name] = set(wanted[name].all)
        for name in NAMES if CONSUMER in stacks else ():
            self.tick()
            self.given[name] = self.recorded[name].in_use
        self.tick()
        return True

    def outputs(self, stack):
        return {"keyGenerations": json.loads(rotation.as_variable(self.recorded)[request.ROTATE])}

    def resources(self, stack):
        return {generation_name(name, one): {"id": f"{name}-{one}"} for name in NAMES for one in self.stored[name]}

    def require_no_other_changes(self, stacks, unfinished):
        pending = {f"{name}.holder" for name in self.clusters if self.given[name] != self.recorded[name].in_use}
        assert pending <= set(unfinished)
        return pending

    def require_deployed(self, stacks):
        pass

    read = ask = require_deployed


class Keys(Steps):
    plan = ""

    def keys(self):
        return [
            Key(name=name, cluster=name, stack=OWNER, resource=name, consumer=CONSUMER, holders=(f"{name}.holder",))
            for name in self.run.clusters
        ]

    def label(self, key):
        return key["id"]

    def verify(self, changes):
        self.run.tick()
        self.run.verified |= {
            (change.key.name, change.new) for change in changes if change.key.name not in self.run.unaccepted
        }
        return dict.fromkeys(self.run.unaccepted, "refused")

    def still_needed(self, changes):
        world = self.run
        world.tick()
        world.on_nodes |= {name: world.given[name] for name in NAMES if name not in world.stuck}
        return {change.key.name: "behind" for change in changes if world.on_nodes[change.key.name] != change.new}

    def final_message(self, change, old):
        return old


def phases(world):
    return [outcome.phase.value for outcome in Keys(world).rotate()]


def killed(world, steps_left):
    world.steps_left = steps_left
    try:
        Keys(world).rotate()
    except Killed:
        return True
    finally:
        world.steps_left = None
    return False


@pytest.mark.parametrize("with_up", [False, True], ids=["alone", "with an up between"])
def test_a_rotation_killed_anywhere_twice_leaves_working_keys_and_resumes(with_up):
    for kill_points in itertools.product(range(20), repeat=2):
        world = World()
        for steps_left in kill_points:
            if not killed(world, steps_left) or all(stored == {1} for stored in world.stored.values()):
                break
            if with_up:
                world.up([OWNER, CONSUMER], {})
                if all(stored == {1} for stored in world.stored.values()):
                    break
            assert set(world.given.items()) <= world.verified
        else:
            assert phases(world) == ["rotated", "rotated"]
        assert (world.stored, world.on_nodes) == ({"apps": {1}, "edge": {1}}, {"apps": 1, "edge": 1})
    assert not killed(World(), 19)


def test_one_key_that_waits_blocks_no_other_and_none_is_rotated_twice():
    world = World()
    world.unaccepted = {"edge"}
    assert phases(world) == phases(world) == ["rotated", "made"]
    world.unaccepted, world.stuck = set(), {"edge"}
    assert phases(world) == ["rotated", "moved"]
    world.stuck = set()
    assert phases(world) == ["rotated", "rotated"]
    assert world.stored == {"apps": {1}, "edge": {1}}
    assert phases(world) == ["rotated", "rotated"]
    assert world.stored == {"apps": {2}, "edge": {2}}


def test_a_rotation_of_all_includes_one_that_was_started_alone():
    world = World()
    world.clusters, world.unaccepted = ["edge"], {"edge"}
    assert (phases(world), world.stored) == (["made"], {"apps": {0}, "edge": {0, 1}})
    world.clusters, world.unaccepted = NAMES, set()
    assert (phases(world), world.stored) == (["rotated", "rotated"], {"apps": {1}, "edge": {1}})


def test_consent_skips_only_the_verification_that_it_names():
    world = World(allow=["skip-proof.edge"])
    world.unaccepted = set(NAMES)
    assert phases(world) == ["made", "rotated"]


@pytest.mark.parametrize(
    ("before", "wanted"), [((0,), (1,)), ((0,), (1, 0)), ((0, 1), (1,)), ((0, 1), (0, 2)), ((1, 0), (0,))], ids=str
)
def test_the_program_takes_no_step_out_of_order(before, wanted):
    assert not rotation.follows(KeyGenerations(*before), KeyGenerations(*wanted))


def v1(**flux):
    return example("flux-v1", gitops={"local": {"flux": flux}})


@pytest.mark.parametrize(
    ("what", "config", "clusters", "setting", "words"),
    [
        ("backup-keys", example("existing-rancher"), [], "backups.bucket", "backupAccessKey and backupSecretKey"),
        ("backup-keys", example("flux-v1"), [], "backups", "no key to rotate"),
        ("backup-keys", sample(), ["aps"], "--cluster", "Choose from: apps"),
        ("deploy-key", sample(gitSshKey=SECRET), [], "gitSshKey", "remove the old public key"),
        ("deploy-key", example("flux-https"), [], "gitops.local.flux.url", "gitPassword"),
        ("deploy-key", v1(generateKey=False), [], "gitops.local.flux.generateKey", "Flux created its own key"),
        ("deploy-key", v1(stopped=True), [], "gitops.local.flux.stopped", "could verify"),
        ("deploy-key", sample(gitops=None), [], "gitops", "no cluster has Flux"),
        ("deploy-keys", sample(), [], "deploy-keys", "deploy-key"),
    ],
    ids=[
        "own bucket",
        "no bucket",
        "typo",
        "own key",
        "https",
        "created by flux",
        "stopped",
        "no flux",
        "unknown kind",
    ],
)
def test_what_is_not_ours_is_refused_before_any_stack_is_read(tmp_path, what, config, clusters, setting, words):
    run = Run(Project(write_project(tmp_path, dev=config)), "dev", None, None, Observer(), RunOptions(), clusters)
    with pytest.raises(Refused) as refusal:
        rotate(what, run)
    assert words in {problem.setting: problem.message for problem in refusal.value.problems}[setting]


def why_the_old_backup_key_stays(folder, *resources):
    backend = SimpleNamespace(
        deployed=lambda: [StackId("dev")],
        deployments=lambda stacks: {stack: {"resources": [old, *resources]} for stack in stacks},
    )
    old = users_own("aws:iam/accessKey:AccessKey", "backups.apps.key") | {"id": "AKIAOLD"}
    keys = BackupKeys(Run(Project(write_project(folder, dev=sample())), "dev", backend, None, Observer(), RunOptions()))
    [key] = [one for one in keys.keys() if one.cluster == "apps"]  # noqa: SIM118
    return keys.still_needed([KeyRotation(key, 0, 1)])[key.name]


def test_a_backup_key_stays_while_a_users_own_resource_has_it(tmp_path):
    secret = users_own("kubernetes:core/v1:Secret", "velero", stringData={"cloud": "id=AKIAOLD"})
    assert "your own resources still have it (velero in dev)" in why_the_old_backup_key_stays(tmp_path, secret)


def test_a_backup_key_stays_if_its_layer_does_not_say_where_it_is_kept(tmp_path, monkeypatch):
    monkeypatch.delattr(type(LAYERS["downstream"]), "backup_key_holder")
    assert "`--allow skip-consumers.backups.apps`" in why_the_old_backup_key_stays(tmp_path)


def test_keys_that_restart_nodes_are_handed_over_in_waves_and_stop_at_a_cluster_that_lags(tmp_path, monkeypatch):
    world = World()
    world.environment = load(tmp_path, sample("staging", downstream={"apps": {"wave": 2}, "edge": {"wave": 1}}))
    outputs = world.outputs
    monkeypatch.setattr(world, "outputs", lambda stack: outputs(stack) | {"kubeconfigs": dict.fromkeys(NAMES)})
    monkeypatch.setattr(Keys, "restarts", True)
    world.stuck = {"edge"}
    for _ in range(2):
        assert phases(world) == ["made", "moved"]
        assert world.given == {"apps": 0, "edge": 1}
    world.stuck = set()
    assert phases(world) == ["rotated", "rotated"]
