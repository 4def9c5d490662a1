import pytest

from ranchstack.automation import Project, Refused
from tests.support.certificates import issue
from tests.support.checks import problems, resources
from tests.support.settings import SECRET, changed, sample, write_project


def test_every_problem_is_reported_at_once_and_none_twice(tmp_path):
    config = sample(
        "prod",
        aws=None,
        disposible=True,
        versions={"kubernetes": 1.30, "flux": None},
        backups={"intervalHours": 5},
        cluster={"locaton": "eastus2", "systemPool": {"minCount": "many"}},
        rancher={"replicas": 0, "tls": {"source": "supplied", "certificateFile": "missing.crt", "keyFile": "no.key"}},
        downstream={"local": {}, "apps": {"bindings": {"deploy": {"userId": "deploy-user"}}}},
        gitops={"edge": sample()["gitops"]["apps"]},
    )
    found = problems(tmp_path, config)
    expected = {
        "disposible": "Did you mean disposable?",
        "versions.kubernetes": "Put it in quotes",
        "versions.flux": "is required",
        "aws.accountId": "unless disposable",
        "backups.intervalHours": "every 5 hours",
        "cluster.locaton": "Did you mean location?",
        "cluster.systemPool.minCount": "whole number",
        "rancher.replicas": "greater than or equal to 1",
        "rancher.tls.certificateFile": "cannot read",
        "rancher.tls.keyFile": "cannot read",
        "downstream.local": "not local",
        "downstream.apps.bindings.deploy.userId": "not a name",
        "gitops.edge": "names no cluster",
    }
    assert found.keys() == expected.keys()
    assert {setting: words for setting, words in expected.items() if words not in found[setting]} == {}


@pytest.mark.parametrize(
    ("changes", "setting", "words"),
    [
        ({"layout": None}, "layout", "single or split"),
        ({"cluster": {"kind": "gke"}}, "cluster.kind", "must be one of"),
        ({"cluster": {"kind": None}}, "cluster.kind", "is required"),
        ({"cluster": "aks"}, "cluster", "must be a map"),
        ({"cluster": None}, "cluster", "required by rancher"),
        ({"cluster": {"kind": "existing", "location": None}}, "kubeconfig", "config set --secret"),
        ({"cluster": {"network": {"podCidr": "10.224.0.0/20"}}}, "cluster.network", "overlaps"),
        ({"rancher": None}, "rancher", "required by downstream"),
        ({"rancher": {"hostname": "https://rancher.example.com"}}, "rancher.hostname", "no scheme"),
        ({"rancher": {"values": {"token": SECRET}}}, "rancher.values.token", "plain text"),
        ({"backups": {"interval_hours": 6}}, "backups.interval_hours", "Did you mean intervalHours?"),
        ({"backups": {"bucket": "etcd.example.com"}}, "backups.bucket", "Dots"),
        ({"downstream": {"apps": {"nodes": {"etcd": 2}}}}, "downstream.apps.nodes.etcd", "odd number"),
        ({"downstream": {"apps": "rke2"}}, "downstream.apps", "must be a map"),
    ],
)
def test_one_mistake_is_one_problem(tmp_path, changes, setting, words):
    found = problems(tmp_path, sample(**changes))
    assert found.keys() == {setting}
    assert words in found[setting]


def test_settings_as_people_type_them_give_the_same_resources(tmp_path):
    typed = sample(
        versions={"kubernetes": "v1.35", "rancher": "v2.14.3", "downstream": "1.34.9+rke2r1"},
        cluster={"location": "East US 2"},
        rancher={"hostname": "Rancher.DEV.example.com."},
        gitops={"apps": {"flux": {"url": "git@git.example.com:platform/fleet"}}},
    )
    assert resources(tmp_path, typed) == resources(tmp_path, sample())


@pytest.mark.parametrize("key", [{"rancher": {"tls": {"keyFile": "key"}}}, {"tlsKey": SECRET}])
def test_a_supplied_certificate_reaches_the_secrets(tmp_path, key):
    root = issue("root")
    leaf = issue("leaf", root, hosts=["rancher.dev.example.com"])
    for name, text in {"crt": root.pem + leaf.pem, "ca": root.pem, "key": leaf.key_pem()}.items():
        (tmp_path / name).write_text(text, newline="\r\n")
    tls = {"source": "supplied", "certificateFile": "crt", "caFile": "ca"}
    created = resources(tmp_path, changed(sample(rancher={"tls": tls}), **key))
    served = created["rancher.tls-rancher-ingress"]["inputs"]["stringData"]
    assert served == {"tls.crt": leaf.pem, "tls.key": "[placeholder]" if "tlsKey" in key else leaf.key_pem()}
    assert created["rancher.tls-ca"]["inputs"]["stringData"] == {"cacerts.pem": root.pem}


@pytest.mark.parametrize(
    "text",
    [
        "config:\n  a: hunter2\n  a: hunter2\n",
        "config:\n\ta: hunter2",
        "config: [hunter2",
        "- hunter2",
        "config: hunter2",
    ],
)
def test_a_broken_file_is_refused_without_quoting_it(tmp_path, text):
    (write_project(tmp_path) / "Pulumi.dev.yaml").write_text(text)
    with pytest.raises(Refused, match=r"Pulumi\.dev\.yaml") as refusal:
        Project(tmp_path).load("dev")
    assert "hunter2" not in str(refusal.value)


def test_two_layers_cannot_own_one_namespace(tmp_path):
    flux = sample()["gitops"]["apps"]["flux"] | {"namespace": "cattle-system"}
    assert problems(tmp_path, sample(gitops={"local": {"flux": flux}})).keys() == {"gitops.local.flux.namespace"}
