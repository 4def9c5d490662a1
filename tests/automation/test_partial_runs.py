"""Whatever waits or fails, every other cluster gets all its changes, and nothing that was left out is deleted."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranchstack.automation import LayerReport, Result
from ranchstack.automation.partial_runs import PartialRuns
from ranchstack.automation.report import Step
from ranchstack.program.stacks import Part, StackId
from tests.support.engine_events import DOWNSTREAM, RKE2, urn

BINDING = "rancher2:index/clusterRoleTemplateBinding:ClusterRoleTemplateBinding"
PROVIDER = f"urn:pulumi:{DOWNSTREAM}::ranchstack::pulumi:providers:rancher2::downstream.rancher2"
NAMES = ("east", "east-2", "rancher2", "west")


def part(name):
    return Part("downstream", name)


def resources(name, bindings):
    component = f"urn:pulumi:{DOWNSTREAM}::ranchstack::ranchstack:index:Rke2Cluster::downstream.{name}"
    child = {"parent": component, "provider": f"{PROVIDER}::id"}
    cluster = urn(f"downstream.{name}.cluster")
    return [
        {"urn": component, "type": "ranchstack:index:Rke2Cluster"},
        {"urn": cluster, "type": RKE2, **child},
        *(
            {
                "urn": urn(f"downstream.{name}.binding.{one}", BINDING),
                "type": BINDING,
                "dependencies": [cluster],
                **child,
            }
            for one in bindings
        ),
    ]


def step(operation, resource):
    return Step(operation, resource["type"], resource["urn"].rpartition("::")[2], resource["urn"])


class Engine:
    """Pulumi's rules: a failed step cancels the run, deletions come last, and a target takes its dependents along."""

    def __init__(self, deployed, wanted, waiting=(), refused=()):
        self.state = [{"urn": PROVIDER, "type": "pulumi:providers:rancher2"}]
        self.state += [one for name, bindings in deployed.items() for one in resources(name, bindings)]
        self.wanted, self.waiting, self.refused, self.scopes = wanted, set(waiting), set(refused), []

    def names(self):
        return {one["urn"].rpartition("::")[2] for one in self.state}

    def run(self, scope, targets):
        self.scopes.append(scope)
        assert len(self.scopes) < 20
        globs = [re.escape(one).replace(r"\*\*", ".*").replace(r"\*", "[^:]*") for one in targets]

        def is_targeted(resource):
            return not targets or any(re.fullmatch(glob, resource["urn"]) for glob in globs)

        assert not (targets and is_targeted({"urn": PROVIDER}))
        built = [name for name in self.wanted if part(name) not in scope.left_out]
        if failing := sorted(self.refused.intersection(built)):
            failed = [urn(f"downstream.{failing[0]}.cluster")]
            return LayerReport(
                DOWNSTREAM, Result.FAILED, error=failing[0], failed_urns=failed, parents=dict.fromkeys(failed)
            )
        declared = [one for name in built for one in resources(name, () if name in self.waiting else self.wanted[name])]
        registered = {PROVIDER: {}} | {one["urn"]: {} for one in declared}
        steps = [step("create", one) for one in declared if one not in self.state and is_targeted(one)]
        self.state += [one for one in declared if one not in self.state and is_targeted(one)]
        results = {part(name): "waiting" if name in self.waiting else "done" for name in built}
        if "waiting" in results.values():
            return LayerReport(
                DOWNSTREAM, Result.WAITING, steps, error="waits", registered=registered, part_results=results
            )
        if scope.may_delete:
            deleted = [one for one in self.state if one["urn"] not in registered and is_targeted(one)]
            self.state = [one for one in self.state if one not in deleted]
            steps += [step("delete", one) for one in deleted]
        return LayerReport(DOWNSTREAM, Result.UNCHANGED, registered=registered, part_results=results).with_steps(steps)

    def partial_runs(self, up_to_date=None, *, planning=False):
        now = None if planning else lambda: self.state
        wanted = list(map(part, self.wanted))
        return PartialRuns(
            DOWNSTREAM, self.run, wanted=wanted, state=list(self.state), state_now=now, up_to_date=up_to_date
        )


fleets = st.dictionaries(st.sampled_from(NAMES), st.lists(st.sampled_from("ab"), unique=True))
some = st.sets(st.sampled_from(NAMES))


@given(deployed=fleets, wanted=fleets, waiting=some, refused=some, unchosen=some, can_target=st.booleans())
def test_each_cluster_ends_as_if_it_had_run_alone(deployed, wanted, waiting, refused, unchosen, can_target):
    engine = Engine(deployed, wanted, waiting, refused)
    before, same = engine.names(), {name for name in wanted if deployed.get(name) == wanted[name]} - waiting - refused
    runs = engine.partial_runs(set(map(part, same)) if can_target else None)
    runs.run(runs.parts - runs.finished - set(map(part, unchosen)))

    def of(name, names):
        return {one for one in names if f"{one}.".startswith(f"downstream.{name}.")} - {"downstream.rancher2"}

    stopped = (waiting | refused) & wanted.keys() - unchosen
    for name in NAMES:
        if name in unchosen:
            assert of(name, engine.names()) == of(name, before)
        elif name in stopped:
            assert of(name, engine.names()) >= of(name, before)
        else:
            declared = resources(name, wanted[name]) if name in wanted else []
            assert of(name, engine.names()) == of(name, {one["urn"].rpartition("::")[2] for one in declared})
    assert runs.report().unfinished.keys() == set(map(part, stopped))
    assert runs.report().done == (not stopped)


def test_a_run_of_every_cluster_is_one_run_with_no_target():
    engine = Engine({"east": "a"}, {"east": "b", "west": ""})
    runs = engine.partial_runs()
    runs.run(runs.parts)
    assert [(scope.left_out, scope.targeted) for scope in engine.scopes] == [(set(), False)]


def test_one_changed_cluster_is_one_run_that_leaves_the_others_out():
    engine = Engine(dict.fromkeys(NAMES, "a"), dict.fromkeys(NAMES, "a") | {"east": "b"})
    others = set(map(part, NAMES[1:]))
    engine.partial_runs(others).run([part("east")])
    assert [(scope.left_out, scope.up_to_date, scope.targeted) for scope in engine.scopes] == [(others, others, True)]


def test_a_failure_in_a_turn_starts_none_of_its_other_clusters():
    engine, turn = Engine({}, {"east": "", "west": ""}, refused=["east"]), [part("east"), part("west")]
    engine.partial_runs().run(turn, turn=turn)
    assert len(engine.scopes) == 1


def test_a_failure_that_is_no_clusters_ends_the_stacks_run_and_blocks_every_consumer():
    failure = LayerReport(DOWNSTREAM, Result.FAILED, error="bad token", failed_urns=[PROVIDER])
    runs = PartialRuns(DOWNSTREAM, lambda *_: failure, wanted=[part("east")], state=[], state_now=list, up_to_date=None)
    runs.run(runs.parts)
    assert runs.report().blocks(StackId("prod", "gitops", "west"))


def test_a_failed_cluster_blocks_only_what_runs_on_it():
    runs = Engine({}, {"east": "", "west": ""}, refused=["east"]).partial_runs()
    runs.run(runs.parts)
    consumers = [StackId("prod", "gitops", name) for name in ("east", "west")]
    assert list(map(runs.report().blocks, consumers)) == [True, False]


def test_a_preview_that_stops_shows_the_deletions_of_the_clusters_that_it_finished():
    runs = Engine({"east": "a", "west": "a"}, {"east": "", "west": "a"}, waiting=["west"]).partial_runs(planning=True)
    runs.run(runs.parts)
    assert list(map(str, runs.report().steps)) == ["delete downstream.east.binding.a (ClusterRoleTemplateBinding)"]


@pytest.mark.parametrize(("wanted", "left"), [("", set()), ("b", {"downstream.east.binding.a"})], ids=["only", "swap"])
def test_access_is_revoked_with_no_cluster_running_unless_other_access_replaces_it(wanted, left):
    engine = Engine({"east": "a", "west": "a"}, {"east": wanted, "west": "a"}, waiting=NAMES)
    planned = [
        step("delete", resources("east", "a")[2]),
        *(step("create", one) for one in resources("east", wanted)[2:]),
    ]
    engine.partial_runs().revoke(planned)
    assert {name for name in engine.names() if ".binding." in name} == {"downstream.west.binding.a", *left}
