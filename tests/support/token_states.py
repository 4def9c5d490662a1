"""States that hold Rancher tokens, and a backend for them."""

import copy
from contextlib import contextmanager
from dataclasses import dataclass, field

from ranchstack.automation.pulumi_cli.state import revealed
from ranchstack.components.downstream import endpoints, kubeconfig
from tests.support.in_process_rancher import URL


def text_for(cluster_id, token, url=URL):
    return kubeconfig.written([endpoints.through_rancher("edge", cluster_id, url, "")], token)


def root(rancher, **outputs):
    published = {"rancherUrl": URL, "rancherCaCertificate": rancher.ca, "rancherToken": rancher.token}
    return {"urn": "root", "type": "pulumi:pulumi:Stack", "outputs": published | outputs}


def provider(package, name, **inputs):
    return {"urn": name, "type": f"pulumi:providers:{package}", "inputs": inputs}


def resource(kind, resource_id=None, **outputs):
    type_ = f"rancher2:index/{kind[0].lower()}{kind[1:]}:{kind}"
    return {"urn": kind, "type": type_, "id": resource_id, "outputs": outputs}


@dataclass
class Stored:
    """A backend with one stack."""

    resources: list
    config: dict = field(default_factory=dict)
    pending: list = field(default_factory=list)
    copies: list = field(default_factory=list)
    key_provider = "passphrase"
    uses_cloud_key = False

    def export(self, stack):
        deployment = {"resources": self.resources, "pending_operations": self.pending}
        key = {"type": "passphrase", "state": {}}
        return copy.deepcopy({"deployment": {**deployment, "secrets_providers": key}})

    def deployment(self, stack):
        return revealed(self.export(stack)["deployment"])

    def secrets(self, stack):
        return self.config

    def deployed(self):
        return []

    def resource_counts(self):
        return {}

    def for_each(self, stacks, read):
        return {stack: read(stack) for stack in stacks}

    def copy(self, stack, exported, key, elsewhere):
        self.copies.append(by_urn(exported["deployment"]["resources"]))

    @contextmanager
    def editing(self, stack):
        yield {"resources": self.resources}


def by_urn(resources):
    return {one["urn"]: one for one in revealed(resources)}
