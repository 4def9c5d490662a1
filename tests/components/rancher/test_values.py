import pytest

from ranchstack.components import RancherSettings
from ranchstack.components.rancher.values import chart_values, value_problems

HOST = "rancher.example.com"


def settings(values, strategy="merge"):
    return RancherSettings(hostname=HOST, values=values, values_strategy=strategy)


def values(*args, private_ca=True):
    return chart_values(settings(*args), private_ca=private_ca, ingress_class="nginx", password="first")


def test_merge_puts_typed_values_over_ours():
    merged = values({"replicas": "1", "auditLog.enabled": "true", "debug": "false", "addLocal": True})
    assert (merged["replicas"], merged["auditLog"], merged["debug"]) == (1, {"enabled": True}, False)
    assert (merged["addLocal"], merged["hostname"]) == ("true", HOST)


def test_provide_adds_only_the_first_password():
    own = {"hostname": HOST, "ingress": {"tls": {"source": "secret"}}, "privateCA": True}
    assert values(own, "provide") == {**own, "bootstrapPassword": "first"}
    assert value_problems(settings(own, "provide"), private_ca=True) == []


def test_agents_are_strict_only_when_there_is_a_ca_to_trust():
    assert values({})["agentTLSMode"] == "strict"
    public = values({}, private_ca=False)
    assert (public["agentTLSMode"], public["privateCA"], public["additionalTrustedCAs"]) == (
        "system-store",
        False,
        False,
    )


@pytest.mark.parametrize(
    ("given", "strategy", "private_ca", "refused"),
    [
        ({"privateCA": "false"}, "merge", True, ["privateCA"]),
        ({"additionalTrustedCAs": True}, "merge", False, ["additionalTrustedCAs"]),
        ({"agentTLSMode": "strict"}, "merge", False, ["agentTLSMode"]),
        ({"ingress.tls.source": "letsEncrypt"}, "merge", True, ["ingress.tls.source"]),
        ({"hostname": "other.example.com"}, "merge", True, ["hostname"]),
        ({"bootstrapPassword": "admin"}, "merge", True, ["bootstrapPassword"]),
        ({}, "provide", True, ["hostname", "ingress.tls.source", "privateCA"]),
    ],
)
def test_values_that_contradict_the_settings_are_refused(given, strategy, private_ca, refused):
    problems = value_problems(settings(given, strategy), private_ca=private_ca)
    assert [problem.setting for problem in problems] == [f"rancher.values.{path}" for path in refused]


def test_values_that_would_be_ignored_are_refused():
    [problem] = value_problems(settings({"debug": True}, "default"), private_ca=True)
    assert "ignores these" in problem.message


def test_nginx_keeps_quiet_connections_for_half_an_hour_unless_the_user_says_otherwise():
    prefix = "nginx.ingress.kubernetes.io/proxy"
    ingress = values({f"ingress.extraAnnotations.{prefix}-send-timeout": 900})["ingress"]
    assert ingress["extraAnnotations"] == {
        f"{prefix}-connect-timeout": "30",
        f"{prefix}-read-timeout": "1800",
        f"{prefix}-send-timeout": "900",
    }
    assert ingress["includeDefaultExtraAnnotations"] is False  # or older charts would write each key twice
    assert "extraAnnotations" not in values({"ingress.includeDefaultExtraAnnotations": False})["ingress"]


@pytest.mark.parametrize("strategy", ["merge", "provide"])
@pytest.mark.parametrize(
    ("given", "enabled"), [({"level": "2"}, True), ({"level": 0}, False), ({"level": 2, "enabled": False}, False)]
)
def test_an_audit_level_alone_turns_the_log_on_as_it_did_before_2_12(given, enabled, strategy):
    assert values({"auditLog": given}, strategy)["auditLog"]["enabled"] is enabled


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CATTLE_SERVER_URL", f"https://{HOST}"),
        ("CATTLE_UI_DEFAULT_LANDING", "vue"),
        ("CATTLE_BOOTSTRAP_PASSWORD", "another"),
        ("CATTLE_SERVER_VERSION", "v2.11.3"),
        ("CATTLE_CACERTS", "another"),
        ("CATTLE_AGENT_TLS_MODE", "strict"),
    ],
)
def test_a_variable_that_takes_over_what_we_set_is_refused(name, value):
    given = {"extraEnv": [{"name": "CATTLE_TLS_MIN_VERSION", "value": "1.3"}, {"name": name, "value": value}]}
    [plain] = value_problems(settings(given), private_ca=False)
    [secret] = value_problems(settings({}), private_ca=False, secret_values=given)
    assert (plain.setting, secret.setting) == ("rancher.values.extraEnv", "secretValues.rancher.extraEnv")
    assert plain.message.startswith(name)


def test_a_variable_that_agrees_with_the_settings_is_accepted():
    given = {"extraEnv": [{"name": "CATTLE_AGENT_TLS_MODE", "value": "system-store"}]}
    assert value_problems(settings(given), private_ca=False) == []


@pytest.mark.parametrize(("version", "image"), [("2.12.3", "mirror.example.com/rancher/rancher"), ("2.13.0", None)])
def test_the_registry_serves_ranchers_own_image_on_charts_that_would_not_apply_it(version, image):
    mirrored = RancherSettings(hostname=HOST, registry={"host": "mirror.example.com"})
    found = chart_values(mirrored, private_ca=True, ingress_class="", password="", version=version)
    assert found.get("rancherImage") == image
