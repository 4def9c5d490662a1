"""Values that would pass the version guards, or that a chart would silently ignore."""

import json

import pytest

from ranchstack.components.errors import Refused
from ranchstack.components.kube import resources as kube
from ranchstack.components.kube.chart import ChartSettings
from ranchstack.program.config.validation import checked_environment
from tests.support import checks
from tests.support.settings import changed, example, on_existing_cluster, sample

DIGEST = "sha256:" + "0" * 64
# For each chart, settings that install it and the place of its values.
CHARTS = {
    "rancher": (sample(), "rancher"),
    "cert-manager": (example("acme"), "rancher.tls.certManager"),
    "rancher-backup": (example("rancher-backup"), "rancher.backup"),
    "traefik": (sample(), "cluster.ingress"),
    "ingress-nginx": (
        sample(cluster={"ingress": {"controller": "ingress-nginx"}}, versions={"ingressNginx": "4.13.0"}),
        "cluster.ingress",
    ),
    "flux2": (sample(), "gitops.apps.flux"),
    "flux": (example("flux-v1"), "gitops.local.flux"),
    "helm-operator": (example("flux-v1"), "gitops.local.flux.helmOperator"),
}
OVERRIDES = [
    ("rancher", "rancherImageTag", "v2.11.3", "rancher"),
    ("rancher", "image.tag", "v2.14.30", "rancher"),
    ("rancher", "image.tag", f"v2.14.3@{DIGEST}", "rancher"),
    ("rancher", "rancherImage", "rancher/rancher:v2.11.3", "rancher"),
    ("cert-manager", "image.tag", "v1.15.0", "certManager"),
    ("cert-manager", "webhook.image.digest", DIGEST, "certManager"),
    ("rancher-backup", "image.tag", "v5.0.0", "rancherBackup"),
    ("traefik", "image.tag", "v2.11.0", "traefik"),
    ("traefik", "image.digest", DIGEST, "traefik"),
    ("traefik", "global.azure.enabled", True, "traefik"),
    ("ingress-nginx", "controller.image.digestChroot", DIGEST, "ingressNginx"),
    ("flux2", "sourceController.tag", "v1.0.0", "flux"),
    ("flux2", "helmcontroller.tag", "v0.20.0", "flux"),
    ("flux2", "kustomizeController.image", f"mirror.example.com/kustomize-controller@{DIGEST}", "flux"),
    ("flux", "image.tag", 1.2, "flux"),
    ("helm-operator", "image.tag", "1.0.0", "helmOperator"),
]


def with_values(chart, values):
    config, place = CHARTS[chart]
    change = {"values": values}
    for key in reversed(place.split(".")):
        change = {key: change}
    return changed(config, **change)


def environment(folder, config, secret_values=None):
    secrets = {key: "[placeholder]" for key, value in config.items() if isinstance(value, dict) and "secure" in value}
    plain = {key: value for key, value in config.items() if key not in secrets}
    if secret_values:
        secrets["secretValues"] = json.dumps(secret_values)
    return checked_environment(name="dev", project="p", folder=folder, config=plain, secrets=secrets, problems=[])


def refused(*args):
    with pytest.raises(Refused) as refusal:
        environment(*args)
    return {problem.setting: problem.message for problem in refusal.value.problems}


@pytest.mark.parametrize(("chart", "path", "value", "version"), OVERRIDES)
def test_a_value_that_chooses_the_version_is_refused(tmp_path, chart, path, value, version):
    [(setting, message)] = refused(tmp_path, with_values(chart, {path: value})).items()
    assert setting == f"{CHARTS[chart][1]}.values.{path}" and f"versions.{version} " in message
    for key in (chart, f"local/{chart}"):
        assert refused(tmp_path, CHARTS[chart][0], {key: {path: value}}).keys() == {f"secretValues.{key}.{path}"}


@pytest.mark.parametrize(
    ("chart", "values"),
    [
        ("rancher", {"rancherImage": "mirror.example.com:5000/rancher/rancher", "rancherImageTag": "v2.14.3-hotfix.1"}),
        ("rancher", {"image": {"registry": "mirror.example.com:5000", "tag": ""}, "auditLog.image.tag": "15.6"}),
        ("cert-manager", {"imageRegistry": "mirror.example.com:5000", "webhook.image.tag": "v1.21.1"}),
        ("ingress-nginx", {"controller.image": {"registry": "mirror.example.com", "digest": ""}}),
        ("flux2", {"sourceController.image": "mirror.example.com:5000/fluxcd/source-controller"}),
        ("flux", {"image.repository": "mirror.example.com/flux", "memcached.tag": "1.6.10"}),
    ],
)
def test_a_mirror_a_helper_image_and_the_charts_own_version_are_taken(tmp_path, chart, values):
    assert environment(tmp_path, with_values(chart, values)).name == "dev"


def test_even_the_right_tag_is_refused_among_secret_values(tmp_path):
    found = refused(tmp_path, sample(), {"ingress-nginx": {"controller.image.digest": ""}})
    assert found.keys() == {"secretValues.ingress-nginx.controller.image.digest"}


def test_a_component_used_as_a_library_refuses_the_tag_too():
    where = {"repository": "https://charts.example.com", "namespace": "cattle-system", "opts": None}
    with pytest.raises(Refused, match=r"rancher\.values\.image\.tag"):
        kube.release("r", chart="rancher", version="2.14.3", values={"image": {"tag": "v2.11.3"}}, **where)


@pytest.mark.parametrize("chart", CHARTS)
def test_an_indexed_key_is_refused_for_every_chart(tmp_path, chart):
    values = {"extraEnv[0].name": "CATTLE_TLS_MIN_VERSION", "extraEnv[0].value": "1.3"}
    assert "extraEnv[0]" in refused(tmp_path, with_values(chart, values))[f"{CHARTS[chart][1]}.values"]
    assert "extraEnv[0]" in refused(tmp_path, CHARTS[chart][0], {chart: values})["secretValues"]


def test_a_secret_key_with_an_escaped_dot_reaches_the_chart_whole(tmp_path):
    found = environment(tmp_path, sample(), {"flux2": {r"config.app\.ini": "x"}})
    as_a_component_reads_it = ChartSettings(values=found.secret_values("flux2", "apps")).values
    assert as_a_component_reads_it == {"config": {"app.ini": "x"}}


def test_an_audit_switch_that_rancher_2_11_would_ignore_is_refused(tmp_path):
    old = on_existing_cluster(versions={"rancher": "2.11.3", "downstream": None}, downstream=None, backups=None)
    found = refused(tmp_path, changed(old, rancher={"values": {"auditLog.enabled": True}}))
    assert found.keys() == {"rancher.values.auditLog.level"}


@pytest.mark.parametrize(("given", "annotated"), [({}, "false"), ({"versionManagement": True}, "true")])
def test_rancher_manages_the_version_of_its_own_cluster_only_when_asked(tmp_path, given, annotated):
    metadata = checks.resources(tmp_path, on_existing_cluster(rancher=given))["rancher.local-cluster"]["inputs"][
        "metadata"
    ]
    assert metadata["name"] == "local"
    assert metadata["annotations"]["rancher.io/imported-cluster-version-management"] == annotated


def test_rancher_may_not_manage_the_version_of_a_cluster_that_we_create(tmp_path):
    config = example("rke2", rancher={"versionManagement": True})
    assert refused(tmp_path, config).keys() == {"rancher.versionManagement"}
