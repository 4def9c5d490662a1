"""A secret in a free-form setting is refused, and the secret setting that takes it keeps it secret."""

import json

import pytest

from ranchstack.automation import Refused
from ranchstack.automation.check import check_environment
from ranchstack.program.config.settings import SECRETS
from ranchstack.program.config.validation import checked_environment
from tests.support.checks import problems
from tests.support.settings import changed, example, on_existing_cluster

CANARY = "hunter2-canary"
MANIFEST = "downstream.apps.additionalManifest"
OBJECT = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cloud"}, "stringData": {"conf": CANARY}}
TEXT = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: cloud}}\nstringData: {{conf: {CANARY}}}\n"
PLAIN = "apiVersion: v1\nkind: Namespace\nmetadata: {name: cloud}\n"
BASE = on_existing_cluster(backups=None)
HARNESS = example("harness")
[DELEGATE] = HARNESS["gitops"]


def with_manifest(text):
    return changed(BASE, downstream={"apps": {"additionalManifest": text}})


def loaded(folder, config, **secrets):
    undecrypted = {name: "[placeholder]" for name, value in config.items() if name in SECRETS}
    config = {name: value for name, value in config.items() if name not in undecrypted}
    return checked_environment(
        name="dev", project="platform", folder=folder, config=config, secrets=undecrypted | secrets, problems=[]
    )


def inputs(environment, name):
    """Returns a resource's inputs as they are shown, and with their secrets."""
    report = check_environment(environment)
    assert CANARY not in json.dumps(report.to_json())
    [resource] = [one for one in report.resources if one.name == name]
    return [resource.to_json(show_secrets=show)["inputs"] for show in (False, True)]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        f"{PLAIN}--- # next\n{TEXT}".replace("\n", "\r\n"),
        json.dumps(OBJECT).replace("Secret", "\\u0053ecret"),
        json.dumps({"kind": "Namespace"}) + json.dumps(OBJECT),
        json.dumps({"kind": "List", "items": [{"kind": "List", "items": [OBJECT]}]}),
        json.dumps({"kind": "SecretList", "items": [{"data": {"conf": CANARY}}]}),
        f"x: &base {{kind: secret}}\n<<: *base\ndata: {{conf: {CANARY}}}",
        f"kind: Secret\ndata: {{conf: !!binary {CANARY}}}",
        f"kind: HelmChartConfig\nspec:\n  valuesContent: |\n    vCenter:\n      password: {CANARY}\n",
        f"kind: Pod\nspec: {{containers: [{{env: [{{name: API_TOKEN, value: {CANARY}}}]}}]}}",
        f'kind: ConfigMap\ndata:\n  cloud.conf: |\n    [Global]\n    password = "{CANARY}"\n',
    ],
    ids=["yaml", "second", "json", "stream", "list", "typed-list", "merged", "tagged", "chart", "variable", "ini"],
)
def test_a_secret_in_the_additional_manifest_is_refused_and_not_repeated(tmp_path, text):
    found = problems(tmp_path, with_manifest(text))
    assert found.keys() == {MANIFEST}
    assert "secretManifests" in found[MANIFEST] and CANARY not in found[MANIFEST]


def test_a_manifest_that_only_refers_to_secrets_is_taken(tmp_path):
    text = """
kind: Secret
type: kubernetes.io/service-account-token
---
kind: Gateway
spec: {listeners: [{tls: {certificateRefs: [{kind: Secret, name: tls}]}}]}
---
kind: ExternalSecret
spec: {data: [{secretKey: password, remoteRef: {key: database}}]}
---
kind: SealedSecret
spec: {encryptedData: {password: AgBy3i4OJSWK}}
---
kind: Pod
metadata: {annotations: {vault.hashicorp.com/agent-inject-secret-token: secret/data/app}}
spec:
  automountServiceAccountToken: no
  containers:
    - args: [--token=$(TOKEN), "--proxy=https://$(USER):$(PASSWORD)@proxy.example.com"]
      env:
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: cloud, key: token}}}
        - {name: OIDC_TOKEN, value: /var/run/secrets/token}
"""
    assert loaded(tmp_path, with_manifest(text)).settings.downstream["apps"].additional_manifest == text


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"rancher": {"values": {"extraObjects": [OBJECT]}}}, "rancher.values.extraObjects.0"),
        ({"rancher": {"values": {"extraObjects": [TEXT]}}}, "rancher.values.extraObjects.0"),
        (
            {"downstream": {"apps": {"extraArgs": {"apiServer": {"etcd-servers": f"https://me:{CANARY}@etcd"}}}}},
            "downstream.apps.extraArgs.apiServer.etcd-servers",
        ),
        ({"downstream": {"apps": {"description": f"At https://me:{CANARY}@wiki"}}}, "downstream.apps.description"),
    ],
)
def test_a_secret_in_another_free_form_setting_is_refused(tmp_path, changes, setting):
    found = problems(tmp_path, changed(BASE, **changes))
    assert found.keys() == {setting} and CANARY not in found[setting]


def test_a_password_among_the_delegates_variables_is_refused(tmp_path):
    found = problems(tmp_path, changed(HARNESS, gitops={DELEGATE: {"harness": {"env": {"PROXY_PASSWORD": CANARY}}}}))
    assert found.keys() == {f"gitops.{DELEGATE}.harness.env.PROXY_PASSWORD"}


def test_the_delegates_secret_variables_go_into_its_secret(tmp_path):
    environment = loaded(tmp_path, HARNESS, secretValues=json.dumps({"harness": {"PROXY_PASSWORD": CANARY}}))
    assert inputs(environment, f"gitops.{DELEGATE}.harness.token")[1]["stringData"]["PROXY_PASSWORD"] == CANARY


def test_a_secret_manifest_follows_its_clusters_own_and_makes_the_field_secret(tmp_path):
    config = changed(with_manifest(PLAIN), downstream={"edge": {"additionalManifest": PLAIN}})
    environment = loaded(tmp_path, config, secretManifests=json.dumps({"apps": TEXT}))
    shown, sent = (one["rkeConfig"]["additionalManifest"] for one in inputs(environment, "downstream.apps.cluster"))
    first, second = sent.split("\n---\n")
    assert (shown, first, second.endswith(TEXT)) == ("[secret]", PLAIN, True)
    assert inputs(environment, "downstream.edge.cluster")[0]["rkeConfig"]["additionalManifest"] == PLAIN


def test_an_rke1_cluster_takes_its_secret_manifest_as_an_addon(tmp_path):
    config = example("rke1")
    name = next(iter(config["downstream"]))
    environment = loaded(tmp_path, config, secretManifests=json.dumps({name: TEXT}))
    shown, sent = (one["rkeConfig"]["addons"] for one in inputs(environment, f"downstream.{name}.cluster"))
    assert shown == "[secret]" and sent.endswith(TEXT)


@pytest.mark.parametrize("text", [TEXT, json.dumps({CANARY: TEXT}), json.dumps({"edge": TEXT}), f"apps: [{CANARY}"])
def test_a_secret_manifest_that_no_cluster_would_get_is_refused_and_not_repeated(tmp_path, text):
    with pytest.raises(Refused) as raised:
        loaded(tmp_path, changed(BASE, downstream={"edge": {"kind": "imported"}}), secretManifests=text)
    assert [problem.setting for problem in raised.value.problems] == ["secretManifests"]
    assert CANARY not in str(raised.value)
