"""A release's objects are compared and repaired, with the real API server and the real helm."""

import asyncio
import json
import subprocess

import pytest

from ranchstack.components.errors import NotReady
from ranchstack.probes import releases
from ranchstack.probes.release_types import Place
from ranchstack.sandbox.toolchain.programs import install_programs
from ranchstack.sandbox.world import World

CHART = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: null}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: false
      unknownToTheServer: 1
      containers:
        - name: web
          image: web:{{ .Values.tag | default 1 }}
          env: [{name: MODE, value: plain}]
          resources: {limits: {cpu: 0.5}}
          readinessProbe: {tcpSocket: {port: 80}, timeoutSeconds: 0}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {clusterIP: "", ports: [{name: http, port: 80, targetPort: 0}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: web}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {kubernetes.io/bootstrapping: rbac-defaults}}]}
rules: []
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: web}
value: 1000000000
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}
"""
RESTORES = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: restores.resources.cattle.io}
spec:
  group: resources.cattle.io
  scope: Cluster
  names: {kind: Restore, plural: restores}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


class Installed:
    def __init__(self, folder, programs, world):
        self.place = Place(world.existing_cluster("dev"), "default", "rancher")
        self.chart, self._programs = folder / "chart", programs
        (self.chart / "templates").mkdir(parents=True)
        (self.chart / "Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
        (self.chart / "templates/all.yaml").write_text(CHART)
        (folder / "kubeconfig").write_text(self.place.kubeconfig)
        self._environ = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
        self.upgrade("--install")

    def run(self, program, *arguments, check=True):
        done = subprocess.run([self._programs / program, *arguments], env=self._environ, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def upgrade(self, *arguments, check=True):
        self.run("helm", "upgrade", "rancher", self.chart, "--disable-openapi-validation", *arguments, check=check)

    def create(self, text):
        (self.chart.parent / "object.yaml").write_text(text)
        self.run("kubectl", "create", "--filename", self.chart.parent / "object.yaml")

    def patch(self, subject, path, value):
        change = json.dumps([{"op": "add", "path": path, "value": value}])
        self.run("kubectl", "patch", subject, "--type=json", "--patch", change)

    def compare(self):
        return asyncio.run(releases.compare([self.place]))[0]

    def drifted(self):
        return {one.kind: [change[1:] for change in one.changes] for one in self.compare().objects}

    def repair(self):
        found = self.compare()
        return asyncio.run(releases.repair(self.place, found.revision, [one.key for one in found.objects]))


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    folder, programs = tmp_path_factory.mktemp("release"), install_programs(print)
    world = World(folder / "world")
    world.start(programs)
    try:
        yield Installed(folder, programs, world)
    finally:
        world.stop()


def test_defaults_dropped_fields_hooks_and_sidecars_are_no_drift(web):
    web.patch("deployment/web", "/spec/template/spec/containers/0", {"name": "sidecar", "image": "proxy"})
    assert web.drifted() == {}


def test_replicas_belong_to_an_autoscaler_until_someone_scales_to_zero(web):
    web.run("kubectl", "autoscale", "deployment/web", "--max=5")
    web.patch("deployment/web", "/spec/replicas", 4)
    assert web.drifted() == {}
    web.patch("deployment/web", "/spec/replicas", 0)
    assert web.drifted() == {"Deployment": [(0, 2)]}


def test_a_rancher_that_a_restore_has_stopped_is_not_started_until_that_has_finished(web):
    found = web.compare()
    web.create(RESTORES)
    web.run("kubectl", "wait", "--for=condition=Established", "crd/restores.resources.cattle.io")
    web.create("apiVersion: resources.cattle.io/v1\nkind: Restore\nmetadata: {name: monday}")

    assert "Restore monday has not finished" in web.compare().reason
    with pytest.raises(NotReady, match="Restore monday"):
        asyncio.run(releases.repair(web.place, found.revision, [one.key for one in found.objects]))

    web.patch("restore/monday", "/status", {"restoreCompletionTs": "2026-01-01T00:00:00Z"})
    assert web.drifted() == {"Deployment": [(0, 2)]}


def test_a_repair_keeps_what_others_added_and_helm_upgrades_afterwards(web):
    from_the_pod = {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    web.patch("deployment/web", "/spec/template/spec/containers/1/env", [{"name": "MODE", **from_the_pod}])
    web.run("kubectl", "delete", "service/web", "clusterrole/web")

    assert web.repair() == {}

    assert web.drifted() == {}
    web.upgrade("--set=tag=2")
    images = web.run("kubectl", "get", "deployment/web", "-o=jsonpath={.spec.template.spec.containers[*].image}")
    assert sorted(images.split()) == ["proxy", "web:2"]


def test_a_field_that_cannot_change_is_drift_and_its_object_is_not_replaced(web):
    web.run("kubectl", "delete", "priorityclass/web")
    web.run("kubectl", "create", "priorityclass", "web", "--value=1")

    [reason] = web.repair().values()

    assert "value" in reason
    assert web.drifted() == {"PriorityClass": [(1, 1000000000)]}


def test_a_release_whose_upgrade_failed_is_not_reverted_to_its_older_manifest(web):
    web.upgrade("--set=tag=3", check=False)  # it fails on the PriorityClass, after the Deployment has changed
    assert "the status failed" in web.compare().reason
