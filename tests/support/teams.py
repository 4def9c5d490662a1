"""Reads back what the `teams` example deploys in a lab."""

import json

from .rancher_requests import client

PROJECT_ID, CREATOR = "field.cattle.io/projectId", "field.cattle.io/creatorId"


class Teams:
    def __init__(self, lab):
        self.lab = lab

    def one(self, schema, **fields):
        [found] = [one for one in self.lab.rancher(schema) if fields.items() <= one.items()]
        return found

    def project(self, cluster, name):
        return self.one("project", name=name, clusterId=self.one("cluster", name=cluster)["id"])

    def members(self, cluster, name):
        project_id = self.project(cluster, name)["id"]
        bindings = [one for one in self.lab.rancher("projectRoleTemplateBinding") if one["projectId"] == project_id]
        return {(one["groupPrincipalId"], one["roleTemplateId"]) for one in bindings if one.get("groupPrincipalId")}

    def providers(self):
        with client(self.lab, self.lab.outputs()) as rancher:
            return {one["id"]: one for one in rancher.get("/v3/authconfigs").json()["data"] if one["enabled"]}

    def kubectl(self, cluster, *args):
        [key] = [name for name in self.lab.world.clusters() if name.endswith(f"/{cluster}")]
        return self.lab.kubectl(key, *args)

    def get(self, cluster, *what):
        return json.loads(self.kubectl(cluster, "get", *what, "--output", "json"))

    def namespaces(self, cluster):
        return {one["metadata"]["name"]: one["metadata"] for one in self.get(cluster, "namespaces")["items"]}

    def quota(self, cluster, namespace):
        [quota] = self.get(cluster, "resourcequotas", "--namespace", namespace)["items"]
        return quota["spec"]["hard"]

    def report(self, command, *args, status=0):
        done = self.lab.cli(command, self.lab.environment, "--sandbox", "--json", *args, status=status)
        return json.loads(done.stdout)

    def refusals(self, *args):
        problems = self.report("up", "--yes", *args, status=2)["problems"]
        return {problem["setting"]: problem["message"] for problem in problems}


def steps(layers):
    """Return each step on a real resource, from what `Lab.run` returns or a report's `layers`."""
    found = (step for layer in (layers.values() if isinstance(layers, dict) else layers) for step in layer["steps"])
    real = (step for step in found if not step["type"].startswith(("pulumi:", "ranchstack:")))
    return {f"{step['operation']} {step['name']}": step for step in real}
