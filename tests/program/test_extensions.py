"""What `run(extend=...)` gives a project's functions, and what it refuses."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pulumi
import pulumi_rancher2 as rancher2
import pytest
from pulumi import ComponentResource, CustomResource, Output, ResourceOptions

from ranchstack.automation import Project
from ranchstack.automation.placeholders import Placeholders
from ranchstack.automation.pulumi_cli.backend import merged
from ranchstack.automation.pulumi_cli.mocks import Recorder, record
from ranchstack.components.errors import Waiting
from ranchstack.program.exports import Exports
from ranchstack.program.extensions.runner import Extensions, problem_with
from ranchstack.program.layers import LAYERS
from ranchstack.program.references import StackOutputs
from ranchstack.program.stacks import Part, StackId, parts_of
from ranchstack.program.wiring import Wiring
from tests.support.settings import example, on_existing_cluster, sample, write_project

TWO_CLUSTERS = example("imported", downstream={"west": {"kind": "imported"}})
TYPES = {
    "aws": "aws:sqs/queue:Queue",
    "azure": "azure:core/resourceGroup:ResourceGroup",
    "kubernetes": "kubernetes:core/v1:ConfigMap",
    "rancher2": "rancher2:index/setting:Setting",
    "random": "random:index/randomId:RandomId",
    "tls": "tls:index/privateKey:PrivateKey",
}


class Answers(Placeholders):
    def new_resource(self, args):
        if args.typ == "pulumi:pulumi:StackReference":
            outputs = {"rancherUrl": f"https://{args.name}", "rancherToken": "t", "rancherCaCertificate": ""}
            return args.name, {"outputs": outputs, "secretOutputNames": []}
        return super().new_resource(args)


class Run(Recorder):
    """One run of a stack under mocks. `requests` has what the engine would get, and `outputs` what it would store."""

    def __init__(self, folder, config, extend, stack="dev", previous=None, upstream=None):
        super().__init__("dev", Answers())
        environment, stack = Project(write_project(folder, dev=config)).load("dev"), StackId.parse(stack)
        self.requests, self.outputs, self.secret = {}, {}, set()

        async def program():
            wiring = Wiring(environment, stack, previous or StackOutputs(stack), upstream or {})
            await wiring.build(
                list(filter(stack.holds, parts_of(environment.settings))), Extensions(wiring, extend).build
            )
            self.stops, exports = wiring.stops, Exports(wiring.previous)
            exports.stopped(wiring)
            exports.register()
            for name, value in pulumi.runtime.get_root_resource().outputs.items():
                if isinstance(value, Output):
                    self.outputs[name] = await value.future()
                    self.secret |= {name} if await value.is_secret() else set()

        with ThreadPoolExecutor(1) as pool:
            pool.submit(record, environment, stack, self, program).result()

    def RegisterResource(self, request):
        self.requests[request.name] = request
        return super().RegisterResource(request)

    def provider_of(self, name):
        return self.requests[name].provider.split("::")[-2]

    def providers(self):
        return sorted(one.name for one in self.registrations if one.type.startswith("pulumi:providers:"))

    def error(self):
        return "\n".join(map(str, self.stops.values()))


def using(*packages):
    def function(layer):
        for package in packages:
            CustomResource(TYPES[package], f"{layer.name}{layer.cluster}-{package}", {}, layer.options)

    return function


def test_a_function_is_called_for_each_cluster_and_its_resources_depend_on_that_cluster_alone(tmp_path):
    async def more(layer):
        credential = rancher2.CloudCredential(f"extra-{layer.cluster}", opts=layer.options)
        layer.export("extraCredentials", credential.id)

    run = Run(tmp_path, TWO_CLUSTERS, {"downstream": more})
    assert run.outputs["extraCredentials"] == {"edge": "[id of extra-edge]", "west": "[id of extra-west]"}
    needed = {urn.rpartition("::")[2] for urn in run.requests["extra-west"].dependencies}
    assert needed == {
        "downstream.west.cluster",
        "downstream.west.kubeconfig-token",
    }
    assert run.provider_of("extra-west") == run.provider_of("downstream.west.cluster")


def test_each_layer_gives_the_providers_that_it_has_and_creates_only_those_that_are_used(tmp_path):
    packages = {
        "backups": ["aws"],
        "cluster": ["azure", "kubernetes"],
        "rancher": ["kubernetes", "rancher2", "random", "tls"],
        "downstream": ["kubernetes", "rancher2", "tls"],
        "gitops": ["kubernetes"],
    }
    run = Run(tmp_path, sample(), {layer: using(*names) for layer, names in packages.items()})
    assert {name: run.provider_of(name) for name in run.requests if name.rpartition("-")[2] in TYPES} == {
        "backups-aws": "backups.aws",
        "cluster-azure": "cluster.azure",
        "cluster-kubernetes": "cluster.extension.kubernetes",
        "rancher-kubernetes": "rancher.extension.kubernetes",
        "rancher-rancher2": "rancher.rancher2",
        "rancher-random": "rancher.random",
        "rancher-tls": "rancher.tls",
        "downstreamapps-kubernetes": "downstream.apps.extension.kubernetes",
        "downstreamapps-rancher2": "downstream.rancher2",
        "downstreamapps-tls": "downstream.tls",
        "gitopsapps-kubernetes": "gitops.apps.extension.kubernetes",
    }
    parts = ("cluster", "rancher", "downstream.apps", "gitops.apps")
    added = [*(f"{part}.extension.kubernetes" for part in parts), "downstream.tls", "rancher.rancher2"]
    assert run.providers() == sorted([*Run(tmp_path, sample(), {}).providers(), *added])
    assert run.requests["downstream.apps.extension.kubernetes"].object["clusterIdentifier"]


@pytest.mark.parametrize(
    ("config", "layer", "package", "provider"),
    [
        (example("rke2"), "cluster", "aws", "cluster.aws"),
        (on_existing_cluster(), "cluster", "kubernetes", "cluster.extension.kubernetes"),
        (example("rke1"), "downstream", "rancher2", "downstream.rancher2"),
        (example("existing-rancher", backups={"endpoint": None}), "backups", "aws", "backups.aws"),
    ],
    ids=["rke2", "existing-cluster", "rke1", "existing-bucket"],
)
def test_the_providers_of_other_kinds(tmp_path, config, layer, package, provider):
    run = Run(tmp_path, config, {layer: using(package)})
    assert {run.provider_of(one.name) for one in run.registrations if one.extends and one.type == TYPES[package]} == {
        provider
    }


def test_renaming_a_kubernetes_resource_cannot_take_over_its_object_and_then_delete_it(tmp_path):
    run = Run(tmp_path, sample(), {"gitops": using("kubernetes")})
    assert run.requests[run.provider_of("gitopsapps-kubernetes")].object["upsertExistingObjects"] == "false"


def test_in_one_stack_a_later_layer_follows_what_was_added_to_an_earlier_one(tmp_path):
    run = Run(tmp_path, TWO_CLUSTERS, {"rancher": using("rancher2"), "downstream": using("tls")})
    order = list(run.requests)
    assert order.index("rancher-rancher2") < min(order.index(f"downstream.{name}") for name in ("edge", "west"))
    needed = {urn.rpartition("::")[2] for urn in run.requests["downstreamwest-tls"].dependencies}
    assert "rancher-rancher2" in needed and "downstreamedge-tls" not in needed


def test_a_function_that_adds_nothing_or_whose_layer_is_absent_changes_nothing(tmp_path):
    run = Run(tmp_path, TWO_CLUSTERS, {"downstream": lambda layer: None, "backups": using("aws")})
    assert not run.stops and run.requests.keys() == Run(tmp_path, TWO_CLUSTERS, {}).requests.keys()


def test_a_components_children_get_the_provider_and_an_explicit_one_wins(tmp_path):
    def more(layer):
        group = ComponentResource("my:index:Group", "group", None, layer.options)
        CustomResource(TYPES["rancher2"], "child", {}, ResourceOptions(parent=group))
        own = ResourceOptions(provider=pulumi.ProviderResource("tls", "mine"))
        CustomResource(TYPES["tls"], "key", {}, layer.options.merge(own))

    run = Run(tmp_path, TWO_CLUSTERS, {"rancher": more})
    assert (run.provider_of("child"), run.provider_of("key")) == ("rancher.rancher2", "mine")
    assert "rancher.tls" not in run.requests


def test_published_values_are_outputs_in_one_stack(tmp_path):
    async def more(layer):
        rancher, cluster = await layer.rancher(), await layer.downstream_cluster()
        kind = layer.output("downstreamKinds")
        layer.export("seen", [layer.environment, rancher.url.apply(str.upper), cluster.identifier, kind])

    seen = Run(tmp_path, TWO_CLUSTERS, {"downstream": more}).outputs["seen"]["west"]
    assert seen == ["dev", "HTTPS://RANCHER.CORP.EXAMPLE.COM", "[id of downstream.west.cluster]", "imported"]


def test_a_split_stack_reads_a_layer_further_upstream_through_a_reference(tmp_path):
    async def more(layer):
        layer.export("url", (await layer.rancher()).url)

    downstream = StackOutputs(StackId("dev", "downstream"), {"kubeconfigs": {"apps": "k"}, "clusterIds": {"apps": "c"}})
    previous = StackOutputs(StackId("dev", "gitops", "apps"), {"fluxVersions": {"apps": "2.18.4"}})
    run = Run(
        tmp_path, sample(layout="split"), {"gitops": more}, "dev.gitops.apps", previous, {"downstream": downstream}
    )
    assert (run.error(), run.outputs["url"]) == ("", {"apps": "https://outputs.dev.rancher"})


def test_an_export_with_a_secret_in_it_is_secret_whole(tmp_path):
    async def more(layer):
        layer.export("mixed", {"token": (await layer.rancher()).token} if layer.cluster == "west" else "plain")
        layer.export("plain", layer.cluster)

    assert Run(tmp_path, TWO_CLUSTERS, {"downstream": more}).secret & {"mixed", "plain"} == {"mixed"}


def test_an_export_that_is_secret_in_one_clusters_stack_is_hidden_whole():
    plain, hidden = {"mine": {"edge": "plain"}}, {"mine": "[secret]"}
    assert merged([plain, hidden]) == merged([hidden, plain]) == hidden


def test_a_part_that_waits_is_not_extended_and_keeps_its_last_export_secret(tmp_path, monkeypatch):
    build = LAYERS["downstream"].build

    async def waiting(wiring, part):
        if part.cluster == "west":
            raise Waiting("import", "Run the command.")
        await build(wiring, part)

    monkeypatch.setattr(LAYERS["downstream"], "build", waiting)
    previous = StackOutputs(StackId("dev"), {"mine": {"edge": "old", "west": "canary"}}, frozenset({"mine"}))
    run = Run(tmp_path, TWO_CLUSTERS, {"downstream": lambda layer: layer.export("mine", "new")}, previous=previous)
    assert list(run.stops) == [Part("downstream", "west")]
    assert run.outputs["mine"] == {"edge": "new", "west": "canary"} and "mine" in run.secret


def export_once(layer):
    layer.export("mine", 1)


MISTAKES = {
    "our-output": ({"rancher": lambda layer: layer.export("rancherUrl", "x")}, "one of ranchstack's own outputs"),
    "two-exporters": ({"rancher": export_once, "downstream": export_once}, "both export mine"),
    "one-name": (
        {"downstream": lambda layer: CustomResource(TYPES["tls"], "key", {}, layer.options)},
        "both have a PrivateKey named key. Put layer.cluster in the name.",
    ),
    "no-provider": ({"rancher": using("kubernetes")}, "no kubernetes provider in this environment, only rancher2,"),
    "later-layer": ({"rancher": lambda layer: layer.downstream_cluster()}, "does not depend on the downstream layer"),
    "absent-layer": ({"downstream": lambda layer: layer.snapshots()}, "does not depend on the backups layer"),
    "no-output": ({"rancher": lambda layer: layer.output("rancherURL")}, "Did you mean rancherUrl?"),
    "exit": ({"rancher": lambda layer: sys.exit(0)}, "extends rancher failed"),
}


@pytest.mark.parametrize(("extend", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_stops_the_run_and_says_what_to_do(tmp_path, extend, words):
    assert words in Run(tmp_path, TWO_CLUSTERS, extend).error()


@pytest.mark.parametrize(
    ("extend", "words"),
    [
        ({"downsteam": print}, "Did you mean downstream?"),
        ({"rancher": None}, "is not a function"),
        ({"rancher": lambda layer: (yield)}, "yield"),
        (print, "must map a layer's name"),
    ],
    ids=["name", "value", "generator", "no-map"],
)
def test_a_bad_argument_is_explained(extend, words):
    assert words in problem_with(extend)


def test_importing_the_names_loads_no_sdk():
    code = "import sys; from ranchstack.program import Extension, run; print({'pulumi', 'pydantic'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
