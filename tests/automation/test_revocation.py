"""Which tokens a run revokes, and which it must leave."""

import base64
import threading
from types import SimpleNamespace

import pytest

from ranchstack.automation import EngineError, LayerReport, Observer, Result
from ranchstack.automation.pulumi_cli.events import EventLog
from ranchstack.automation.report import Step
from ranchstack.automation.revocation import revoke_api_tokens
from ranchstack.automation.stored_tokens import NO_USER, token_names_in
from ranchstack.automation.token_runs import TokenRun
from ranchstack.components.downstream.kubeconfig import token_in
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program.stacks import StackId
from tests.support.in_process_rancher import in_process_rancher
from tests.support.later_layer import add_projects_layer
from tests.support.token_states import Stored, by_name, provider, resource, root, text_for, users_own

DEV = StackId("dev")
OURS = "ranchstack kubeconfig"


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    with in_process_rancher(tmp_path, monkeypatch) as rancher:
        rancher.interrupted = threading.Event()
        rancher.edge = rancher.new_cluster("edge")
        yield rancher


def deployed(rancher, *, generated=NO_USER, after=None):
    """Return the state of one imported cluster, with a new kubeconfig token that follows the token `after`."""
    description = f"{OURS}, after {name_of(after)}" if after else OURS
    token = rancher.new_token(clusterId=rancher.edge, description=description)
    return [
        root(rancher, clusterIds={"edge": rancher.edge}, kubeconfigs={"edge": text_for(rancher.edge, token)}),
        resource("Cluster", rancher.edge, kubeConfig=generated),
        resource("Token", name_of(token), token=token, description=description),
    ]


def released(rancher):
    """Return the state of that cluster as 0.2.0 left it, which published a kubeconfig that Rancher generated."""
    own, published = (rancher.generated_kubeconfig(rancher.edge) for _ in range(2))
    return [
        root(rancher, clusterIds={"edge": rancher.edge}, kubeconfigs={"edge": published}),
        resource("Cluster", rancher.edge, kubeConfig=own),
        resource("ClusterSync", rancher.edge, kubeConfig=published),
    ]


def published(state):
    return token_in(state[0]["outputs"]["kubeconfigs"]["edge"])


def names(*tokens):
    return set(map(name_of, tokens))


def run(rancher, before, after, result=Result.SUCCEEDED, *, pending=(), engine=None, others=None, **kind):
    """Let the engine take the state from `before` to `after`. Return the report and the state that is left."""
    backend, stack = Stored(before, others=others or {}), StackId("dev", "downstream") if others else DEV

    def attempts(variables):
        backend.resources, backend.pending = after, list(pending)
        return LayerReport(stack, result, [Step("update", "a type", "a name", "a urn")])

    report = TokenRun(backend, engine or rancher, EventLog(stack, Observer(), False), attempts, **kind).run()
    return report, by_name(backend.resources)


@pytest.mark.parametrize("result", [Result.SUCCEEDED, Result.WAITING, Result.FAILED])
def test_a_new_clusters_generated_token_is_revoked_however_the_run_ends(rancher, result):
    after = deployed(rancher, generated=rancher.generated_kubeconfig(rancher.edge))
    if result is Result.FAILED:
        rancher.interrupted.set()

    report, state = run(rancher, [], after, result)

    assert rancher.token_names == names(rancher.token, published(after))
    assert (state["Cluster"]["outputs"]["kubeConfig"], report.warnings) == (NO_USER, [])


def test_an_upgrade_revokes_the_unscoped_tokens_in_the_state_and_only_names_those_like_them(rancher):
    before = released(rancher)
    unnamed, downloaded = rancher.new_token(), token_in(rancher.generated_kubeconfig(rancher.edge))
    in_use, described = rancher.new_token(), rancher.new_token(description="Jo's laptop")
    rancher.send("GET", "/v3", in_use)
    after = deployed(rancher, generated=before[1]["outputs"]["kubeConfig"], after=published(before))

    [warning] = run(rancher, before, after)[0].warnings

    assert rancher.token_names == names(rancher.token, published(after), unnamed, downloaded, in_use, described)
    assert {name for name in rancher.token_names if name in warning} == names(unnamed, downloaded)


def test_a_token_that_is_still_published_or_that_a_provider_signs_in_with_stays(rancher):
    before = released(rancher)
    old = published(before)
    run(rancher, before, before, Result.WAITING)
    assert rancher.token_names == names(rancher.token, old)

    after = [*deployed(rancher, after=old), provider("kubernetes", "flux", kubeconfig=text_for(rancher.edge, old))]
    run(rancher, before, after, Result.WAITING)
    assert rancher.token_names == names(rancher.token, old, published(after))


def test_a_renewed_token_stays_until_the_next_renewal_or_its_clusters_removal(rancher):
    first = deployed(rancher)
    second = deployed(rancher, after=published(first))
    run(rancher, first, second)
    assert rancher.token_names == names(rancher.token, published(first), published(second))

    third = deployed(rancher, after=published(second))
    run(rancher, second, third)
    assert rancher.token_names == names(rancher.token, published(second), published(third))

    run(rancher, third, third[:1], destroy=True)
    assert rancher.token_names == names(rancher.token)


def test_a_renewed_token_stays_while_a_stack_of_another_layer_has_it(rancher, monkeypatch):
    add_projects_layer(monkeypatch)
    first = deployed(rancher)
    second = deployed(rancher, after=published(first))
    third = deployed(rancher, after=published(second))
    projects = [provider("kubernetes", "of-an-unknown-name", kubeconfig=text_for(rancher.edge, published(first)))]
    others = {StackId("dev", "rancher"): [root(rancher)], StackId("dev", "projects"): projects}

    run(rancher, second, third, others=others)
    assert rancher.token_names == names(rancher.token, *map(published, [first, second, third]))

    projects.clear()
    run(rancher, third, third, others=others)
    assert rancher.token_names == names(rancher.token, *map(published, [second, third]))


def test_the_token_that_rancher_generated_for_a_users_own_cluster_stays(rancher):
    generated = rancher.generated_kubeconfig(rancher.new_cluster("theirs"))
    own = users_own("rancher2:index/cluster:Cluster", "theirs") | {"outputs": {"kubeConfig": generated}}
    state = [*deployed(rancher), own]
    _, left = run(rancher, state, state)
    assert name_of(token_in(generated)) in rancher.token_names
    assert left["theirs"]["outputs"]["kubeConfig"] == generated


def test_of_the_tokens_that_are_in_no_state_only_ours_for_our_cluster_are_revoked(rancher):
    state, lost = deployed(rancher), rancher.new_token(clusterId=rancher.edge, description=OURS)
    another_environments = rancher.new_token(clusterId=rancher.new_cluster("theirs"), description=OURS)
    persons = rancher.new_token(clusterId=rancher.edge, description="Kubeconfig token")
    before = rancher.token_names

    run(rancher, state, state)

    assert before - rancher.token_names == names(lost)
    assert names(another_environments, persons) <= rancher.token_names


def test_while_an_operation_is_pending_its_token_stays_and_the_state_is_not_edited(rancher):
    generated = rancher.generated_kubeconfig(rancher.edge)
    state, pending = deployed(rancher, generated=generated), rancher.new_token(clusterId=rancher.edge, description=OURS)
    _, left = run(rancher, state, state, pending=[{"type": "creating"}])
    assert name_of(pending) in rancher.token_names
    assert left["Cluster"]["outputs"]["kubeConfig"] == generated


def test_a_token_of_an_earlier_api_keys_user_is_revoked_too(rancher):
    rancher.new_user("earlier", "long enough to pass")
    generated = rancher.generated_kubeconfig(rancher.edge, rancher.log_in("earlier", "long enough to pass"))
    state, before = deployed(rancher, generated=generated), rancher.token_names
    run(rancher, state, state)
    assert before - rancher.token_names == names(token_in(generated))


def test_while_rancher_is_down_the_state_keeps_the_token_and_the_run_names_it(rancher):
    def down(function, /, *args, **kwargs):
        raise EngineError("it does not answer")

    generated = rancher.generated_kubeconfig(rancher.edge)
    engine = SimpleNamespace(probe=down, interrupted=rancher.interrupted)
    report, state = run(rancher, [], deployed(rancher, generated=generated), engine=engine)
    assert (report.result, state["Cluster"]["outputs"]["kubeConfig"]) == (Result.SUCCEEDED, generated)
    assert f"may still be valid: {name_of(token_in(generated))}." in report.warnings[0]


@pytest.mark.parametrize("deleted", [False, True], ids=["with the token", "with a session"])
def test_an_installed_ranchers_api_tokens_are_revoked_and_admins_others_are_not(rancher, deleted):
    former, persons = rancher.new_token(), rancher.new_token()
    outputs = root(rancher, rancherFormerTokens=[name_of(former)], adminPassword=rancher.password)
    if deleted:
        rancher.send("DELETE", f"/v3/tokens/{name_of(rancher.token)}")
    assert revoke_api_tokens(Stored([outputs, resource("Bootstrap", token=rancher.token)]), rancher, DEV) == []
    assert rancher.token_names == names(persons)


def test_a_token_is_found_in_the_encoded_data_of_a_secret():
    data = {"token": base64.b64encode(b"token-abc12:" + b"s" * 54).decode(), "other": "not base64!", "count": 1}
    assert token_names_in({"inputs": {"data": data}}) == {"token-abc12"}
