"""The rules on sign-in and roles see the resources that the settings create."""

from tests.support.checks import problems
from tests.support.settings import example


def test_check_refuses_open_sign_in_admin_for_everyone_and_a_wildcard_role(tmp_path):
    rancher = {
        "auth": {"accessMode": "unrestricted"},
        "globalBindings": {"admins": {"group": "genericoidc_group://Everyone"}},
        "roles": {"deployer": {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}},
    }
    assert problems(tmp_path, example("teams")) == {}
    refused = " ".join(problems(tmp_path, example("teams", rancher=rancher)).values())
    for rule in ("no-open-sign-in", "named-admins", "no-wildcard-role"):
        assert f"policy {rule}" in refused
