"""Stacks for the rules on sign-in and roles. By rule: those that pass, then those that fail."""

from ranchstack.policies.record import UNKNOWN, Record

EVERYTHING = {"apiGroups": ["apps"], "resources": ["pods", "*"], "verbs": ["get", "*"]}


def one(kind, **inputs):
    return [Record(f"rancher2:index/{kind[0].lower()}{kind[1:]}:{kind}", "name", inputs)]


def admin(**subject):
    return one("GlobalRoleBinding", globalRoleId="admin", **subject)


NAMED_GROUPS = (
    *("okta_group://platform", "github_team://7", "okta_group://all-platform-admins", "okta_group://power-users"),
    *("activedirectory_group://CN=Rancher Admins,CN=Users,DC=corp", UNKNOWN),
)
WIDE_GROUPS = (
    *("*", "okta_group://*", "okta_group://", "system:authenticated", "genericoidc_group://system:authenticated"),
    *("okta_group://Everyone", "genericoidc_group://all-users", "keycloakoidc_group:///All Users", "github_org://7"),
    "activedirectory_group://CN=Domain Users,CN=Users,DC=corp",
)

CASES = {
    "no-open-sign-in": (
        [
            one("AuthConfigGithub", accessMode="restricted"),
            one("AuthConfigAzureAd", accessMode="required", enabled=True),
            one("AuthConfigOkta", enabled=False),
            one("AuthConfigOkta", enabled=UNKNOWN),
            one("AuthConfigOkta", accessMode=UNKNOWN),
            one("Setting"),
        ],
        [one("AuthConfigKeycloakOidc"), one("AuthConfigGithub", enabled=True, accessMode="unrestricted")],
    ),
    "named-admins": (
        [
            *(admin(groupPrincipalId=group) for group in NAMED_GROUPS),
            admin(userId="u-abc12"),
            admin(userId=UNKNOWN),
            admin(userPrincipalId="okta_user://all"),
            one("GlobalRoleBinding", globalRoleId="user", groupPrincipalId="okta_group://Everyone"),
            one("GlobalRoleBinding", globalRoleId=UNKNOWN),
            one("GlobalRole", name="reader", rules=[EVERYTHING | {"verbs": ["get"]}], newUserDefault=True),
            one("GlobalRole", name="Admin", rules=[EVERYTHING], newUserDefault=UNKNOWN),
            one("GlobalRole", name="Admin", rules=[EVERYTHING]),
        ],
        [
            *(admin(groupPrincipalId=group) for group in WIDE_GROUPS),
            admin(),
            admin(userId="", groupPrincipalId=""),
            admin(userId="system:anonymous"),
            one("GlobalRole", name="Admin", newUserDefault=True),
            one("GlobalRole", name="mine", rules=[EVERYTHING], newUserDefault=True),
        ],
    ),
    "no-wildcard-role": (
        [
            one("RoleTemplate", rules=[EVERYTHING | {"verbs": ["get"]}, EVERYTHING | {"resources": ["pods"]}]),
            one("RoleTemplate", rules=[UNKNOWN, EVERYTHING | {"verbs": UNKNOWN}]),
            one("GlobalRole", rules=UNKNOWN, inheritedNamespacedRules=UNKNOWN),
            one("GlobalRole", rules=[{"nonResourceUrls": ["*"], "verbs": ["*"]}]),
        ],
        [
            one("RoleTemplate", rules=[UNKNOWN, EVERYTHING]),
            one("RoleTemplate", externalRules=[EVERYTHING]),
            one("GlobalRole", rules=[EVERYTHING]),
            one("GlobalRole", inheritedNamespacedRules=[{"namespace": "apps", "rules": [EVERYTHING]}]),
        ],
    ),
}
