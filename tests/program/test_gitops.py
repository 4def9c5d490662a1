import pytest

from ranchstack.program.config.parsing import parse
from ranchstack.program.config.settings import SECRETS
from ranchstack.program.layers.gitops import guards as guards
from ranchstack.program.layers.gitops.validation import warnings
from tests.support.checks import problems, resources
from tests.support.settings import SECRET, example

SSH = {"url": "git@git.example.com:platform/fleet", "username": None}
KNOWN_HOSTS = example("flux-v1")["gitops"]["local"]["flux"]["knownHosts"]
AZURE_DEVOPS = {
    "url": "git@ssh.dev.azure.com:v3/acme/platform/fleet",
    "knownHosts": KNOWN_HOSTS.replace("git.example.com", "ssh.dev.azure.com"),
    "username": None,
}


def with_flux(name, flux, **changes):
    return example(name, gitops={"local": {"flux": flux}}, **changes)


def with_harness(harness, **changes):
    return example("harness", gitops={"local": {"harness": harness}}, **changes)


def settings_of(config):
    parsed = parse({key: value for key, value in config.items() if key not in SECRETS}, ())
    assert parsed.problems == []
    return parsed.settings


@pytest.mark.parametrize(
    ("config", "setting", "words"),
    [
        (with_flux("flux-v1", {"generation": 3}), "flux.generation", "1, 2"),
        (with_flux("flux-v1", {"knownHosts": None}), "flux.knownHosts", "is required"),
        (with_flux("flux-v1", {"version": "2.18.3"}), "flux.version", "has no version 2.18.3"),
        (with_flux("flux-v1", {"helmOperator": {"values": {"createCRD": "true"}}}), "flux.helmOperator.values", "CRD"),
        (with_flux("flux-https", {"url": "https://me:hunter2@git.example.com/a"}), "flux.url", "contains a login"),
        (with_flux("flux-https", {"url": "http://git.example.com/a"}), "flux.url", "https://"),
        (with_flux("flux-https", {"knownHosts": KNOWN_HOSTS}), "flux.knownHosts", "no host keys"),
        (with_flux("flux-https", {"url": SSH["url"], "knownHosts": KNOWN_HOSTS}), "flux.username", "SSH address"),
        (with_flux("flux-https", SSH), "flux.knownHosts", "is required"),
        (with_flux("flux-https", {"caCertificate": "ca.crt"}), "flux.caCertificate", ""),
        (
            with_flux("flux-https", {"values": {"crds.annotations.helm.sh/resource-policy": ""}}),
            "flux.values",
            "keeps your Flux objects",
        ),
        (
            with_flux("flux-https", {"sync": {"values": {"kustomization.spec.deletionPolicy": "Delete"}}}),
            "flux.sync.values",
            "every application",
        ),
        (
            with_flux("flux-https", {"sync": {"values": {"kustomizationlist": [{"spec": {"prune": True}}]}}}),
            "flux.sync.values",
            "deletionPolicy: Orphan",
        ),
        (with_flux("flux-https", AZURE_DEVOPS | {"keyAlgorithm": "ed25519"}), "flux.keyAlgorithm", "Set it to rsa"),
        (with_flux("flux-v1", {"url": "git@git.example.com:7999/plat/fleet"}), "flux.url", "example.com:7999/plat"),
        (with_harness({"role": None}), "harness.role", "is required"),
        (with_harness({"image": "registry.example.com:5000/delegate"}), "harness.image", "with its tag"),
        (with_harness({"env": {"DELEGATE_TOKEN": "hunter2"}}), "harness.env", "harnessToken"),
    ],
)
def test_a_mistake_is_named(tmp_path, config, setting, words):
    found = problems(tmp_path, config)
    assert words in found[f"gitops.local.{setting}"]
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("config", "setting"),
    [
        (example("flux-v1", versions={"helmOperator": None}), "versions.helmOperator"),
        (example("flux-https", versions={"flux": "1.13.3"}), "versions.flux"),
        (example("flux-https", versions={"fluxSync": "1.10.0"}), "versions.fluxSync"),
        (example("flux-https", gitPassword=None), "gitPassword"),
        (example("harness", harnessToken=None), "harnessToken"),
        (with_harness(None), "gitops.local"),
    ],
)
def test_what_one_setting_needs_of_another(tmp_path, config, setting):
    assert problems(tmp_path, config).keys() == {setting}


def test_only_flux_v1_is_warned_about():
    [warning] = warnings(settings_of(example("flux-v1")))
    assert "end of life" in warning.message
    assert list(warnings(settings_of(example("flux-https")))) == []


def test_flux_v1_may_have_no_key_and_a_given_namespace(tmp_path):
    flux = {"generateKey": False, "createNamespace": False, "namespace": "delivery", "version": "1.12.0", "path": "/a/"}
    created = resources(tmp_path, with_flux("flux-v1", flux))
    assert not {one["type"].rpartition(":")[2] for one in created.values()} & {"Secret", "PrivateKey", "Namespace"}
    release = created["gitops.local.flux"]["inputs"]
    assert (release["namespace"], release["version"]) == ("delivery", "1.12.0")
    assert (release["values"]["git"]["secretName"], release["values"]["git"]["path"]) == ("", "a")


def test_a_supplied_key_wins(tmp_path):
    created = resources(tmp_path, with_flux("flux-v1", {"generateKey": False}, gitSshKey=SECRET))
    assert created["gitops.local.flux-ssh"]["inputs"]["stringData"] == {"identity": "[placeholder]"}
    assert "gitops.local.deploy-key" not in created


def test_a_stopped_flux_keeps_its_key_for_flux_2(tmp_path):
    stopped = resources(tmp_path, with_flux("flux-v1", {"stopped": True}))
    second = resources(tmp_path, with_flux("flux-https", {**SSH, "knownHosts": KNOWN_HOSTS}))
    assert not any(one["type"].endswith("Release") for one in stopped.values())
    for name in ("gitops.local", "gitops.local.deploy-key"):
        assert stopped[name] == second[name]


def test_a_public_repository_needs_no_secret(tmp_path):
    created = resources(tmp_path, with_flux("flux-https", {"username": None}, gitPassword=None))
    assert not any(one["type"].endswith(("Secret", "PrivateKey")) for one in created.values())
    assert "secretRef" not in created["gitops.local.flux2-sync"]["inputs"]["values"]["gitRepository"]["spec"]


def test_a_role_may_apply_in_some_namespaces_only(tmp_path):
    created = resources(tmp_path, with_harness({"roleNamespaces": ["shop"], "upgrader": None}))
    [binding] = [one for one in created.values() if one["type"].endswith("Binding")]
    assert (binding["inputs"]["kind"], binding["inputs"]["metadata"]["namespace"]) == ("RoleBinding", "shop")


@pytest.mark.parametrize(
    ("wanted", "deployed", "refused"),
    [
        ("flux-https", {}, None),
        ("flux-https", {"fluxGenerations": 1.0, "fluxStopped": False}, "generation"),
        ("flux-https", {"fluxGenerations": 1.0, "fluxStopped": True, "fluxNamespaces": "fluxcd"}, None),
        ("flux-https", {"fluxGenerations": 2.0, "fluxVersions": "2.18.3"}, None),
        ("flux-v1", {"fluxGenerations": 1.0, "fluxStopped": True}, None),
        ("flux-v1", {"fluxGenerations": 2.0, "fluxVersions": "2.18.3"}, "generation"),
        ("harness", {"fluxGenerations": 1.0}, None),
    ],
)
def test_changes_are_checked_against_what_is_deployed(wanted, deployed, refused):
    outputs = {key: {"local": value} for key, value in deployed.items()}
    found = [problem.setting for problem in guards.problems(settings_of(example(wanted)), outputs)]
    assert found == ([f"gitops.local.flux.{refused}"] if refused else [])


@pytest.mark.parametrize(
    ("name", "flux", "algorithm"),
    [
        ("flux-https", AZURE_DEVOPS, "RSA"),
        ("flux-v1", AZURE_DEVOPS | {"keyAlgorithm": None}, "RSA"),
        ("flux-https", SSH | {"knownHosts": KNOWN_HOSTS}, "ED25519"),
    ],
)
def test_a_new_key_is_of_a_kind_that_the_host_takes(tmp_path, name, flux, algorithm):
    assert resources(tmp_path, with_flux(name, flux))["gitops.local.deploy-key"]["inputs"]["algorithm"] == algorithm


def test_stored_objects_are_migrated_by_a_job_that_can_start_where_the_install_check_did(tmp_path):
    tolerations = [{"key": "platform", "operator": "Exists"}]
    created = resources(tmp_path, with_flux("flux-https", {"values": {"cli.tolerations": tolerations}}))
    migration = created["gitops.local.flux2"]["inputs"]["values"]["crds"]["migration"]
    assert migration == {"enabled": True, "tolerations": tolerations}


def test_no_migration_job_is_asked_for_where_its_service_account_is_missing(tmp_path):
    created = resources(tmp_path, with_flux("flux-https", {"values": {"kustomizeController.create": False}}))
    assert created["gitops.local.flux2"]["inputs"]["values"]["crds"]["migration"] == {"enabled": False}


@pytest.mark.parametrize(
    ("running", "wanted", "refused"),
    [
        ("2.17.2", "2.18.0", True),
        ("2.17.2", "2.18.2", True),
        ("2.17.2", "2.18.3", False),
        ("2.18.0", "2.18.2", False),
        ("2.16.4", "2.17.2", False),
    ],
)
def test_the_step_to_2_18_takes_a_chart_that_can_migrate(running, wanted, refused):
    settings = settings_of(example("flux-https", versions={"flux": wanted}))
    found = guards.problems(settings, {"fluxGenerations": {"local": 2}, "fluxVersions": {"local": running}})
    assert [problem.setting for problem in found] == (["versions.flux"] if refused else [])
