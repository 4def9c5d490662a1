"""A fleet of clusters from one template, on an existing Rancher, and what Rancher has done to them."""

import json

from .settings import changed, example, write_settings

HOST = "rancher.corp.example.com"
OLD, NEW, NEWER = "v1.34.9+rke2r1", "v1.34.9+rke2r2", "v1.34.9+rke2r3"
PLATFORM = {"group": "okta_group://platform", "role": "cluster-owner"}
CONTRACTOR = {"group": "okta_group://contractors"}


class Fleet:
    def __init__(self, open_lab, clusters, **settings):
        """`clusters` has each one's own settings, by name."""
        own = {name: {"template": "standard", **more} for name, more in clusters.items()}
        config = changed(
            example("existing-rancher", downstream=None, backups={"endpoint": None}),
            include=["shared/company.yaml"],
            downstream=own,
        )
        self.lab, self._template, self._seen = open_lab("prod", changed(config, **settings)), {}, 0
        self.edit_template(bindings={"platform": PLATFORM})

    def edit_template(self, **changes):
        self._template = changed(self._template, **changes)
        (self.lab.folder / "shared").mkdir(exist_ok=True)
        write_settings(
            self.lab.folder / "shared/company.yaml", {"templates": {"downstream": {"standard": self._template}}}
        )

    def report(self, command, *args, status=0):
        flags = ["--yes"] if command == "up" else []
        return json.loads(self.lab.cli(command, "prod", "--sandbox", "--json", *flags, *args, status=status).stdout)

    def events(self):
        """Return what has happened since the last call, as "EVENT CLUSTER"."""
        events = self.lab.world.rancher_events(HOST)
        new, self._seen = events[self._seen :], len(events)
        return [f"{one['event']} {one['cluster']}" for one in new]

    def versions(self):
        declared = self.lab.rancher("provisioning.cattle.io.cluster")
        return {
            one["metadata"]["name"]: one["spec"]["kubernetesVersion"] for one in declared if "rkeConfig" in one["spec"]
        }

    def clusters_with(self, binding):
        names = {one["id"]: one["name"] for one in self.lab.rancher("cluster")}
        bound = self.lab.rancher("clusterRoleTemplateBinding")
        return {names[one["clusterId"]] for one in bound if one.get("groupPrincipalId") == binding["group"]}


def turns(report):
    return [(turn["wave"], turn["clusters"], turn["result"]) for turn in report["rollout"]]


def steps(report):
    return {f"{step['operation']} {step['name']}" for layer in report["layers"] for step in layer["steps"]}


def last_layer(report):
    return report["layers"][-1]
