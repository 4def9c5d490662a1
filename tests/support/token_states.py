"""States that contain Rancher tokens, and a backend for them."""

import copy
from contextlib import contextmanager
from dataclasses import dataclass, field

from ranchstack.automation.pulumi_cli.state import name_of, outputs_of, revealed
from ranchstack.components.downstream import endpoints, kubeconfig
from tests.support.in_process_rancher import URL


def text_for(cluster_id, token, url=URL):
    return kubeconfig.written([endpoints.through_rancher("edge", cluster_id, url, "")], token)


def root(rancher, **outputs):
    published = {"rancherUrl": URL, "rancherCaCertificate": rancher.ca, "rancherToken": rancher.token}
    return users_own("pulumi:pulumi:Stack", "root") | {"outputs": published | outputs}


def provider(package, name, **inputs):
    address = {"apiUrl": URL} if package == "rancher2" else {}
    return users_own(f"pulumi:providers:{package}", name, **address | inputs)


def users_own(type_, name, **inputs):
    return {"urn": f"urn:pulumi:dev::ranchstack::{type_}::{name}", "type": type_, "custom": True, "inputs": inputs}


def resource(kind, resource_id=None, **outputs):
    type_ = f"rancher2:index/{kind[0].lower()}{kind[1:]}:{kind}"
    return {
        "urn": f"urn:pulumi:dev::ranchstack::ranchstack:index:Any${type_}::{kind}",
        "type": type_,
        "id": resource_id,
        "outputs": outputs,
    }


@dataclass
class Stored:
    """A backend with one stack. `others` are the resources of the stacks next to it."""

    resources: list
    config: dict = field(default_factory=dict)
    pending: list = field(default_factory=list)
    copies: list = field(default_factory=list)
    others: dict = field(default_factory=dict)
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
        return list(self.others)

    def deployments(self, stacks):
        return {stack: {"resources": self.others[stack]} for stack in stacks}

    def outputs(self, stack, *, show_secrets=False):
        return outputs_of(self.others[stack])

    def resource_counts(self):
        return {}

    def for_each(self, stacks, read):
        return {stack: read(stack) for stack in stacks}

    def copy(self, stack, exported, key, elsewhere):
        self.copies.append(by_name(exported["deployment"]["resources"]))

    @contextmanager
    def editing(self, stack, *, save_copy=True):
        yield {"resources": self.resources}


def by_name(resources):
    return {name_of(one): one for one in revealed(resources)}
