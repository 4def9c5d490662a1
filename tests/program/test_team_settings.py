"""What `check` makes of sign-in, roles, Rancher's settings and projects."""

import json

import pytest

from tests.support.checks import checked, problems, resources
from tests.support.settings import SECRET, changed, example, sample

GROUP, GUID = "genericoidc_group://payments", "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
NOT_OIDC = {"issuer": None, "scopes": None}
ENTRA = {"kind": "entra", "tenantId": GUID, "applicationId": GUID, "clientId": None, **NOT_OIDC}
PAYMENTS, IDLE = "projects.payments", "auth-user-session-idle-ttl-minutes"


def rancher(**edit):
    return {"rancher": edit}


def payments(**edit):
    return {"projects": {"payments": edit}}


def other_project(name="search", **settings):
    return {"projects": {name: {"clusters": ["east"], **settings}}}


def with_provider(auth, group):
    """The example with another provider, and `group` as its only binding."""
    bound = {"admins": {"group": group}}
    return example("teams", rancher={"auth": auth, "globalBindings": bound}, **payments(members=None))


# The edit, the one setting that is refused, and words of the message.
REFUSED = [
    ({"authClientSecret": None}, "authClientSecret", "rancher.auth needs it"),
    (rancher(globalBindings=None), "rancher.auth.allowed", "at least one"),
    (rancher(auth={"allowed": ["okta_group://x"]}), "rancher.auth.allowed", "starts with genericoidc_group://"),
    (rancher(auth={"issuer": "http://idp.example.com"}), "rancher.auth.issuer", "https://"),
    (rancher(globalBindings={"admins": {"group": "github_team://1"}}), "rancher.globalBindings.admins.group", "nobody"),
    (payments(members={"developers": {"group": "okta_group://x"}}), f"{PAYMENTS}.members.developers.group", "nobody"),
    (
        {"downstream": {"east": {"bindings": {"ops": {"group": "okta_group://x"}}}}},
        "downstream.east.bindings.ops.group",
        "not from the provider",
    ),
    (
        {"downstream": {"east": {"bindings": {"ops": {"group": GROUP, "role": "deployer"}}}}},
        "downstream.east.bindings.ops.role",
        "deployer is a project role",
    ),
    (
        payments(members={"developers": {"role": "cluster-owner"}}),
        f"{PAYMENTS}.members.developers.role",
        "cluster role",
    ),
    (rancher(globalBindings={"admins": {"role": "read-only"}}), "rancher.globalBindings.admins.role", "a global role"),
    (payments(members={"again": {"group": GROUP}}), f"{PAYMENTS}.members", "the same binding"),
    (payments(members={"both": {"group": GROUP, "userId": "u-a"}}), f"{PAYMENTS}.members.both", "one subject"),
    (rancher(roles={"edit": {"context": "project", "inherits": ["view"]}}), "rancher.roles", "built-in"),
    (rancher(roles={"deployer": {"inherits": ["deployer"]}}), "rancher.roles", "circle"),
    (rancher(roles={"empty": {"context": "cluster"}}), "rancher.roles.empty", "allows nothing"),
    (rancher(roles={"all": {"context": "global", "inherits": ["deployer"]}}), "rancher.roles.all.inherits", "cluster"),
    (rancher(settings={"server-url": "https://x.example.com"}), "rancher.settings.server-url", "cannot be set"),
    (rancher(settings={"agent-tls-mode": "strict"}), "rancher.settings.agent-tls-mode", "the chart sets it"),
    (
        rancher(settings={"disable-inactive-user-after": "720h"}),
        "rancher.settings.disable-inactive-user-after",
        "login",
    ),
    (rancher(settings={"password-min-length": 40}), "rancher.settings.password-min-length", "at most 32"),
    (rancher(settings={"auth-token-max-ttl-minutes": 5}), "rancher.settings.auth-token-max-ttl-minutes", "at least"),
    (rancher(settings={"auth-token-max-ttl-minutes": "9d"}), "rancher.settings.auth-token-max-ttl-minutes", "no unit"),
    (rancher(settings={"tls-min-version": "1.3"}), "rancher.settings.tls-min-version", "does not start"),
    (rancher(settings={"public-api-body-limit": "1"}), "rancher.settings.public-api-body-limit", "no login"),
    (rancher(settings={"user-retention-cron": "daily"}), "rancher.settings.user-retention-cron", "cron expression"),
    (rancher(settings={"crt-default-ttl-minutes": 60}), "rancher.settings.crt-default-ttl-minutes", "of 180 with"),
    (rancher(settings={IDLE: 0}), f"rancher.settings.{IDLE}", "at least 5"),
    (rancher(settings={IDLE: 481}), f"rancher.settings.{IDLE}", "of 481 with"),
    ({"versions": {"rancher": "2.13.3"}}, "rancher.auth.scopes", "before 2.14"),
    (
        {"versions": {"rancher": "2.11.3"}, **rancher(auth={"scopes": None, "groupsClaim": "roles"})},
        "rancher.auth.groupsClaim",
        "before 2.12",
    ),
    (rancher(settings={"ui-pl": " "}), "rancher.settings.ui-pl", "Remove the setting"),
    (payments(namespaceQuota=None), f"{PAYMENTS}.namespaceQuota", "lacks limitsCpu, limitsMemory"),
    (payments(namespaceQuota={"pods": 5}), f"{PAYMENTS}.quota", "lacks pods"),
    (payments(namespaceQuota={"limitsCpu": "16001m"}), f"{PAYMENTS}.namespaceQuota", "above"),
    (payments(namespaces={name: {} for name in "abcd"}), f"{PAYMENTS}.quota", "more limitsCpu, limitsMemory"),
    (payments(namespaces={"big": {"quota": {"limitsMemory": "49Gi"}}}), f"{PAYMENTS}.quota", "more limitsMemory"),
    (payments(namespaces={"big": {"quota": {"pods": 1}}}), f"{PAYMENTS}.namespaces.big.quota", "ignores"),
    (payments(quota={"limitsMemory": "64GB"}), f"{PAYMENTS}.quota.limitsMemory", "such as 512Mi"),
    (payments(defaultLimits={"limitsMemory": "512m"}), f"{PAYMENTS}.defaultLimits.limitsMemory", "such as 512Mi"),
    (payments(defaultLimits={"requestsCpu": 1}), f"{PAYMENTS}.defaultLimits", "above limitsCpu"),
    (other_project(namespaces={"payments": {}}), "projects.search.namespaces.payments", "one project"),
    (other_project(namespaces={"kube-system": {}}), "projects.search.namespaces.kube-system", "Kubernetes or Rancher"),
    (other_project(displayName="Payments"), "projects.search", "like projects.payments"),
    (other_project("system"), "projects.system", "System project"),
    (other_project(clusters=["eats"]), "projects.search.clusters", "Did you mean east?"),
    (other_project(clusters=["local"]), "projects.search.clusters", "management cluster"),
    (payments(clusters=["east"]), PAYMENTS, "Set one of"),
    (payments(clusterLabels=None), PAYMENTS, "Set one of"),
    (
        {"downstream": {"east": {"labels": {"provider.cattle.io": "x"}}}},
        "downstream.east.labels.provider.cattle.io",
        "Remove it",
    ),
    (
        {
            "downstream": {"east": {"bindings": {"ci": {"localUser": "ci"}}}},
            **payments(members={"ci": {"username": "ci"}}),
        },
        f"{PAYMENTS}.members.ci",
        "the localUser of east",
    ),
]


@pytest.mark.parametrize(("edit", "setting", "words"), REFUSED, ids=[f"{one[1]}: {one[2]}" for one in REFUSED])
def test_what_rancher_would_refuse_or_regret_is_refused_by_name(tmp_path, edit, setting, words):
    found = problems(tmp_path, example("teams", **edit))
    assert found.keys() == {setting}
    assert words in found[setting]


def test_a_project_cannot_have_the_namespace_of_flux(tmp_path):
    config = sample(projects={"apps": {"clusters": ["apps"], "namespaces": {"flux-system": {}}}})
    assert "Flux runs in it" in problems(tmp_path, config)["projects.apps.namespaces.flux-system"]


def test_the_chart_cannot_hide_local_logins_or_fix_a_setting(tmp_path):
    values = {
        "features": "fleet=false, hide-local-auth-provider=true",
        "extraEnv": [{"name": "CATTLE_UI_PL", "value": "x"}],
    }
    own = {"auth": ENTRA | {"allowed": [f"azuread_group://{GUID}"]}, "values": values, "settings": {"ui-pl": "Acme"}}
    found = problems(tmp_path, sample(rancher=own, authClientSecret=SECRET))
    assert found.keys() == {"rancher.values.features", "rancher.settings.ui-pl"}


def test_without_a_provider_in_the_settings_any_group_can_be_bound(tmp_path):
    config = example("teams", rancher={"auth": None}, **payments(members={"okta": {"group": "okta_group://x"}}))
    assert problems(tmp_path, config) == {}


def test_a_namespace_may_be_in_two_projects_that_share_no_cluster(tmp_path):
    edit = other_project(clusters=["west"], namespaces={"payments": {}})
    found = resources(tmp_path, example("teams", downstream={"west": {"kind": "imported"}}, **edit))
    assert {"projects.east.namespace.payments", "projects.west.namespace.payments"} <= found.keys()
    assert "projects.west.project.payments" not in found


@pytest.mark.parametrize(
    ("auth", "group", "expected"),
    [
        (
            ENTRA,
            f"azuread_group://{GUID}",
            {
                "rancherUrl": "https://rancher.corp.example.com/verify-auth-azure",
                "tokenEndpoint": f"https://login.microsoftonline.com/{GUID}/oauth2/v2.0/token",
            },
        ),
        ({"kind": "github", **NOT_OIDC}, "github_team://42", {"hostname": "github.com"}),
        ({"kind": "oidc", "scopes": ["groups"]}, GROUP, {"scopes": "openid groups", "groupsField": "groups"}),
    ],
    ids=["entra", "github", "oidc"],
)
def test_each_provider_lets_in_only_the_named_and_the_globally_bound(tmp_path, auth, group, expected):
    config = changed(with_provider(auth, group), rancher={"globalBindings": {"one": {"userId": "u-a", "role": "user"}}})
    inputs = resources(tmp_path, config)[f"rancher.auth.{auth['kind']}"]["inputs"]
    assert inputs.items() >= (expected | {"accessMode": "restricted"}).items()
    assert set(inputs["allowedPrincipalIds"]) == {group, "local://u-a"}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (lambda: with_provider({"kind": "github", **NOT_OIDC}, "github_team://platform"), "numeric id"),
        (lambda: example("teams", **payments(members={"developers": {"role": "deployr"}})), "neither built in"),
        (lambda: example("teams", **payments(clusterLabels={"tier": "dev"})), "the project is nowhere"),
    ],
    ids=["a team's name", "an unknown role", "unused labels"],
)
def test_what_is_probably_a_slip_gets_a_warning(tmp_path, config, words):
    report = checked(tmp_path, config())
    assert report.problems == []
    assert [warning for warning in map(str, report.warnings) if words in warning]


def test_a_namespace_gets_its_share_as_rancher_writes_it_back(tmp_path):
    edit = payments(
        quota={"pods": 9}, namespaceQuota={"pods": 3}, namespaces={"payments": {"quota": {"limitsCpu": 0.5}}}
    )
    namespace = resources(tmp_path, example("teams", **edit))["projects.east.namespace.payments"]
    written = namespace["inputs"]["metadata"]["annotations"]["field.cattle.io/resourceQuota"]
    assert written == '{"limit":{"pods":"3","limitsCpu":"0.5","limitsMemory":"16Gi"}}'


def test_a_setting_is_text_however_it_is_typed(tmp_path):
    values = {"ui-community-links": False, "ui-pl": "a: {b}", "delete-inactive-user-after": "0s", "helm-max-history": 5}
    found = resources(tmp_path, example("teams", rancher={"settings": values}))
    sent = [found[f"rancher.settings.{name}"]["inputs"]["value"] for name in values]
    assert json.dumps(sent) == '["false", "a: {b}", "0s", "5"]'
