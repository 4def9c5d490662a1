"""Which providers get a substitute token, where it comes from, and what is said when there is none."""

import copy
import threading

import pytest

from ranchstack.automation import LayerReport, Observer, Result
from ranchstack.automation.pulumi_cli.engine import EngineError
from ranchstack.automation.pulumi_cli.events import EventLog
from ranchstack.automation.stored_tokens import NO_USER
from ranchstack.automation.token_runs import TokenRun
from ranchstack.automation.token_substitution import usable_state
from ranchstack.components.rancher.tokens import name_of
from ranchstack.program.stacks import StackId
from tests.support.in_process_rancher import in_process_rancher
from tests.support.later_layer import add_projects_layer
from tests.support.token_states import Stored, by_name, provider, resource, root, text_for

DEV, DEAD = StackId("dev"), "token-gone:canary"


@pytest.fixture
def rancher(tmp_path, monkeypatch):
    with in_process_rancher(tmp_path, monkeypatch) as rancher:
        yield rancher


def substituting(backend, rancher, *, in_copy=False, refresh=False):
    return usable_state(backend, rancher, DEV, backend.deployment(DEV)["resources"], in_copy=in_copy, refresh=refresh)


def test_only_what_rancher_refuses_gets_a_session_which_is_then_logged_out(rancher):
    edge = rancher.new_cluster("edge")
    working, foreign = text_for(edge, rancher.new_token(clusterId=edge)), text_for(edge, DEAD, "https://other.test")
    resources = [
        root(rancher, rancherToken=DEAD, adminPassword="changed since"),
        provider("rancher2", "first-login"),
        provider("rancher2", "apps", tokenKey=DEAD),
        provider("rancher2", "another-rancher", apiUrl="https://other.test", tokenKey=DEAD),
        provider("kubernetes", "dead", kubeconfig=text_for(edge, DEAD)),
        provider("kubernetes", "working", kubeconfig=working),
        provider("kubernetes", "foreign", kubeconfig=foreign),
    ]
    backend, before = Stored(resources, {"adminPassword": rancher.password}), rancher.token_names

    with substituting(backend, rancher) as variables:
        inputs = {name: one.get("inputs") for name, one in by_name(backend.resources).items()}
        session = inputs["apps"]["tokenKey"]
        assert (variables, rancher.token_names - before) == ({}, {name_of(session)})

    assert [inputs[name]["kubeconfig"] for name in ("dead", "working", "foreign")] == [
        text_for(edge, session),
        working,
        foreign,
    ]
    assert inputs["another-rancher"]["tokenKey"] == DEAD
    assert rancher.token_names == before


def test_an_existing_ranchers_new_secret_is_substituted_as_it_is(rancher):
    resources = [root(rancher, rancherToken=DEAD), provider("rancher2", "apps", tokenKey=DEAD)]
    backend = Stored(resources, {"rancherToken": f"{rancher.token}\n"})
    with substituting(backend, rancher):
        assert by_name(backend.resources)["apps"]["inputs"]["tokenKey"] == rancher.token


def test_a_state_whose_tokens_work_is_neither_changed_nor_copied(rancher):
    resources = [root(rancher), provider("rancher2", "apps", tokenKey=rancher.token)]
    backend = Stored([*copy.deepcopy(resources), resource("Cluster", "c-1", kubeConfig=NO_USER)])
    with substituting(backend, rancher, in_copy=True, refresh=True) as variables:
        assert (variables, backend.resources[:2], backend.copies) == (None, resources, [])


@pytest.mark.parametrize("kind", ["Cluster", "ClusterV2", "ClusterSync"])
@pytest.mark.parametrize("stored", ["", text_for("c-1", DEAD)], ids=["empty", "purged"])
def test_a_refresh_that_saves_nothing_sees_no_kubeconfig_that_would_get_a_token(rancher, kind, stored):
    backend = Stored([root(rancher), resource(kind, "c-1", kubeConfig=stored)])
    with substituting(backend, rancher, in_copy=True, refresh=True) as variables:
        assert variables["PULUMI_BACKEND_URL"].startswith("file:")
    assert [one[kind]["outputs"] for one in backend.copies] == [{"kubeConfig": NO_USER}]
    assert backend.resources[1]["outputs"] == {"kubeConfig": stored}


def test_a_refresh_gives_bootstrap_the_session_that_it_would_otherwise_open_and_leave(rancher):
    resources = [root(rancher, rancherToken=DEAD, adminPassword=rancher.password), resource("Bootstrap", token=DEAD)]
    backend, before = Stored(resources), rancher.token_names
    with substituting(backend, rancher, in_copy=True, refresh=True):
        bootstrap = backend.copies[0]["Bootstrap"]
        assert rancher.token_names - before == {name_of(bootstrap["outputs"]["tempToken"])}
    assert (bootstrap["outputs"]["token"], bootstrap.get("inputs"), rancher.token_names) == (DEAD, None, before)


@pytest.mark.parametrize("secret", ["rancherToken", "adminPassword"])
def test_with_no_credentials_the_error_names_the_secret_to_set(rancher, secret):
    resources = [root(rancher, rancherToken=DEAD), provider("rancher2", "apps", tokenKey=DEAD)]
    backend = Stored(resources, {secret: DEAD})
    with pytest.raises(EngineError, match=secret) as error, substituting(backend, rancher):
        pass
    assert "canary" not in str(error.value)
    assert backend.resources[1]["inputs"]["tokenKey"] == DEAD


def test_with_local_login_hidden_the_error_does_not_blame_the_password(rancher):
    rancher.hide_local_login()
    outputs = root(rancher, rancherToken=DEAD, adminPassword=rancher.password)
    backend = Stored([outputs, provider("rancher2", "apps", tokenKey=DEAD)])
    with pytest.raises(EngineError, match="hide-local-auth-provider"), substituting(backend, rancher):
        pass


@pytest.mark.parametrize("layer", ["rancher", "projects"])
@pytest.mark.parametrize("destroy", [True, False], ids=["destroy", "up, once it has failed"])
def test_any_provider_of_any_stack_from_rancher_on_gets_a_substitute(rancher, monkeypatch, layer, destroy):
    add_projects_layer(monkeypatch)
    stack, rancher.interrupted = StackId("dev", layer), threading.Event()
    resources = [root(rancher), provider("rancher2", "of-an-unknown-name", tokenKey=DEAD)]
    backend = Stored(resources, others={StackId("dev", "rancher"): [root(rancher)]})

    def attempts(variables):
        works = by_name(backend.resources)["of-an-unknown-name"]["inputs"]["tokenKey"] == rancher.token
        return LayerReport(stack, Result.SUCCEEDED if works else Result.FAILED)

    assert TokenRun(backend, rancher, EventLog(stack, Observer(), False), attempts, destroy=destroy).run().done
