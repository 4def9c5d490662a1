import pytest

from ranchstack.automation import Project, Refused
from tests.support.checks import problems
from tests.support.settings import sample, write_project


@pytest.mark.parametrize(
    ("values", "path"),
    [
        ({"db.password": "hunter2"}, "db.password"),
        ({"auth": {"api_key": 1234567}}, "auth.api_key"),
        ({"extraEnv": [{"name": "PROXY_PASSWORD", "value": "hunter2"}]}, "extraEnv.0.value"),
        ({"proxy": "http://me:hunter2@proxy.example.com"}, "proxy"),
        ({"args": ["--db-password=hunter2"]}, "args.0"),
    ],
)
def test_a_password_among_chart_values_is_refused_and_not_repeated(tmp_path, values, path):
    found = problems(tmp_path, sample(rancher={"values": values}))
    assert found.keys() == {f"rancher.values.{path}"}
    assert "hunter2" not in str(found)


def test_values_that_only_name_a_secret_are_taken(tmp_path):
    values = {
        "existingSecret": "db",
        "passwordFile": "/run/db",
        "automountToken": False,
        "imagePullSecrets": [{"name": "a"}],
    }
    assert problems(tmp_path, sample(rancher={"values": values})) == {}


def test_too_many_clusters_are_refused(tmp_path):
    clusters = {f"cluster-{number}": {} for number in range(500)}
    assert "501 clusters are over the limit of 500" in problems(tmp_path, sample(downstream=clusters))["downstream"]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "words"),
    [("#" * 2**20 + "\n", "larger than the limit"), (ALIAS_BOMB, "200000 values")],
    ids=["size", "aliases"],
)
def test_an_oversized_file_is_refused(tmp_path, text, words):
    (write_project(tmp_path) / "Pulumi.dev.yaml").write_text(text)
    with pytest.raises(Refused, match=words):
        Project(tmp_path).load("dev")
