"""The order of a rotation, against a model of the engine that can be stopped anywhere, and what is refused."""

import itertools
import json

import pytest

from ranchstack.automation import Observer, Project, Refused, RunOptions
from ranchstack.automation.rotation import Run, rotate
from ranchstack.automation.rotation.steps import Key, Steps
from ranchstack.components.generations import KeyGenerations, generation_name
from ranchstack.program import request, rotation
from ranchstack.program.stacks import StackId
from tests.support.settings import SECRET, example, sample, write_project

OWNER, CONSUMER = StackId("prod", "backups"), StackId("prod", "downstream")
NAMES = ("apps", "edge")


class Killed(Exception):
    pass


class World:
    """Two stacks and some nodes. Like the engine, an `up` creates, then records its outputs, then deletes."""

    def __init__(self, allow=()):
        self.options, self.clusters = RunOptions(allow=allow), NAMES
        self.recorded = dict.fromkeys(NAMES, KeyGenerations())
        self.held = {name: {0} for name in NAMES}
        self.given, self.on_nodes = dict.fromkeys(NAMES, 0), dict.fromkeys(NAMES, 0)
        self.proved = {(name, 0) for name in NAMES}
        self.unaccepted, self.stuck = set(), set()
        self.life = None

    def tick(self):
        for name in NAMES:
            assert {self.given[name], self.on_nodes[name]} <= self.held[name]
            assert len(self.held[name]) <= 2
        if self.life is not None:
            self.life -= 1
            if self.life < 0:
                raise Killed

    def up(self, stacks, variables):
        asked = json.loads(variables.get(request.ROTATE, "{}"))
        if OWNER in stacks:
            wanted = self.recorded | {name: rotation.recorded({"keyGenerations": asked}, name) for name in asked}
            for name in NAMES:
                assert rotation.follows(self.recorded[name], wanted[name])
                self.held[name] |= set(wanted[name].all)
                self.tick()
            self.recorded = wanted
            for name in NAMES:
                self.tick()
                self.held[name] = set(wanted[name].all)
        for name in NAMES if CONSUMER in stacks else ():
            self.tick()
            self.given[name] = self.recorded[name].in_use
        self.tick()
        return True

    def outputs(self, stack):
        return {"keyGenerations": json.loads(rotation.as_variable(self.recorded)[request.ROTATE])}

    def resources(self, stack):
        return {generation_name(name, one): {"id": f"{name}-{one}"} for name in NAMES for one in self.held[name]}

    def require_nothing_else(self, stacks, unfinished):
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

    def unproved(self, turns):
        self.run.tick()
        self.run.proved |= {(turn.key.name, turn.new) for turn in turns if turn.key.name not in self.run.unaccepted}
        return dict.fromkeys(self.run.unaccepted, "refused")

    def lagging(self, turns):
        world = self.run
        world.tick()
        world.on_nodes |= {name: world.given[name] for name in NAMES if name not in world.stuck}
        return {turn.key.name: "behind" for turn in turns if world.on_nodes[turn.key.name] != turn.new}

    def farewell(self, turn, old):
        return old


def phases(world):
    return [outcome.phase.value for outcome in Keys(world).rotate()]


def killed(world, life):
    world.life = life
    try:
        Keys(world).rotate()
    except Killed:
        return True
    finally:
        world.life = None
    return False


@pytest.mark.parametrize("with_up", [False, True], ids=["alone", "with an up between"])
def test_a_rotation_killed_anywhere_twice_leaves_working_keys_and_goes_on(with_up):
    for lives in itertools.product(range(20), repeat=2):
        world = World()
        for life in lives:
            if not killed(world, life) or all(held == {1} for held in world.held.values()):
                break
            if with_up:
                world.up([OWNER, CONSUMER], {})
                if all(held == {1} for held in world.held.values()):
                    break
            assert set(world.given.items()) <= world.proved
        else:
            assert phases(world) == ["rotated", "rotated"]
        assert (world.held, world.on_nodes) == ({"apps": {1}, "edge": {1}}, {"apps": 1, "edge": 1})
    assert not killed(World(), 19)


def test_one_key_that_waits_holds_up_no_other_and_none_is_rotated_twice():
    world = World()
    world.unaccepted = {"edge"}
    assert phases(world) == phases(world) == ["rotated", "made"]
    world.unaccepted, world.stuck = set(), {"edge"}
    assert phases(world) == ["rotated", "moved"]
    world.stuck = set()
    assert phases(world) == ["rotated", "rotated"]
    assert world.held == {"apps": {1}, "edge": {1}}
    assert phases(world) == ["rotated", "rotated"]
    assert world.held == {"apps": {2}, "edge": {2}}


def test_a_rotation_of_all_takes_in_one_that_was_begun_alone():
    world = World()
    world.clusters, world.unaccepted = ["edge"], {"edge"}
    assert (phases(world), world.held) == (["made"], {"apps": {0}, "edge": {0, 1}})
    world.clusters, world.unaccepted = NAMES, set()
    assert (phases(world), world.held) == (["rotated", "rotated"], {"apps": {1}, "edge": {1}})


def test_consent_passes_over_only_the_proof_that_it_names():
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
        ("deploy-key", v1(generateKey=False), [], "gitops.local.flux.generateKey", "Flux made its own key"),
        ("deploy-key", v1(stopped=True), [], "gitops.local.flux.stopped", "could prove"),
        ("deploy-key", sample(gitops=None), [], "gitops", "no cluster has Flux"),
        ("deploy-keys", sample(), [], "deploy-keys", "deploy-key"),
    ],
    ids=["own bucket", "no bucket", "typo", "own key", "https", "made by flux", "stopped", "no flux", "unknown kind"],
)
def test_what_is_not_ours_is_refused_before_any_stack_is_read(tmp_path, what, config, clusters, setting, words):
    run = Run(Project(write_project(tmp_path, dev=config)), "dev", None, None, Observer(), RunOptions(), clusters)
    with pytest.raises(Refused) as refusal:
        rotate(what, run)
    assert words in {problem.setting: problem.message for problem in refusal.value.problems}[setting]
