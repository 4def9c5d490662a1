"""A deployed environment, and what the `/v3` lists of its Rancher hold, in upstream's shapes."""

import json
from collections import defaultdict
from itertools import count

from ranchstack.automation.access.classify import classify
from ranchstack.automation.access.declared import Deployed
from ranchstack.automation.access.live import Live
from ranchstack.probes.access import Listing
from ranchstack.program.config.settings import EnvironmentSettings
from tests.support.settings import changed

ADMIN, DEPLOY, SUPPORT = "user-x7k2p", "u-d3pl0", "u-supp0"
EAST, PAYMENTS, DEFAULT = "c-m-east", "c-m-east:p-pay00", "c-m-east:p-def00"
# Rancher's ids for the principals system://c-m-east and genericoidc_user://alice.
SYSTEM, ALICE = "u-rjbigmyw2u", "u-wz745wtlty"
PLATFORM, STAFF = "genericoidc_group://platform", "genericoidc_group://staff"
BOOTSTRAPPED = {"authz.management.cattle.io/bootstrapping": "admin-user"}
DEFAULT_PROJECT = {"authz.management.cattle.io/default-project": "true"}
FIRST_ROLES = {
    "authz.management.cattle.io/creator-role-bindings": json.dumps({"created": ["user"], "required": ["user"]})
}
INSTALLED = {"url": None, "hostname": "rancher.example.com"}

SETTINGS = {
    "layout": "single",
    "versions": {"rancher": "2.15.0"},
    "rancher": {
        "url": "https://rancher.example.com",
        "auth": {"kind": "oidc", "issuer": "https://id.example.com", "clientId": "rancher", "allowed": [STAFF]},
        "globalBindings": {
            "admins": {"group": PLATFORM, "role": "admin"},
            "support": {"username": "support", "role": "auditor"},
        },
        "roles": {
            "auditor": {"context": "global", "inherits": ["cluster-member"]},
            "deployer": {"context": "project", "inherits": ["read-only"]},
        },
    },
    "downstream": {"east": {"kind": "imported", "bindings": {"deploy": {"localUser": "east-deploy"}}}},
    "projects": {"payments": {"clusters": ["east"], "members": {"team": {"group": STAFF, "role": "deployer"}}}},
}
OUTPUTS = {
    "clusterIds": {"east": EAST},
    "projectIds": {"east": {"payments": PAYMENTS}},
    "roleIds": {"auditor": "gr-aud00", "deployer": "rt-dep00"},
}


def rule(group, resource, *verbs):
    return {"apiGroups": [group], "resources": [resource], "verbs": list(verbs), "type": "/v3/schemas/policyRule"}


def derived_from(global_binding):
    return {"labels": {"authz.management.cattle.io/grb-owner": global_binding}, "creatorId": None}


class Rancher:
    """It starts with just what the settings, ranchstack and Rancher itself create."""

    def __init__(self):
        self.collections, self._minutes = defaultdict(list), count()
        self.token_user, self.token_principals = ADMIN, []
        self.resource_ids = {DEPLOY, "grb-admins", "grb-support"}
        allowed = [STAFF, PLATFORM, f"local://{SUPPORT}"]
        self.add("authconfigs", "local", enabled=True)
        self.add("authconfigs", "github", enabled=False, allowedPrincipalIds=["github_org://1"])
        self.add("authconfigs", "genericoidc", enabled=True, accessMode="restricted", allowedPrincipalIds=allowed)
        self.user(ADMIN, username="admin", name="Default Admin", labels=BOOTSTRAPPED)
        self.user(DEPLOY, username="east-deploy")
        self.user(SUPPORT, username="support")
        self.user(ALICE, "genericoidc_user://alice", name="Alice", annotations=FIRST_ROLES)
        self.add("clusters", "local", name="local")
        self.add("clusters", EAST, name="east-coast", creatorId=ADMIN)
        self.add("projects", DEFAULT, name="Default", creatorId=ADMIN, labels=DEFAULT_PROJECT)
        self.add("projects", PAYMENTS, name="Payments", creatorId=ADMIN)
        self._roles()
        self._bindings()

    def _roles(self):
        self.add("globalroles", "admin", name="Admin", builtin=True, rules=[rule("*", "*", "*")])
        self.add("globalroles", "user", name="User", builtin=True, newUserDefault=True)
        self.add("globalroles", "user-base", name="User Base", builtin=True)
        self.add("globalroles", "gr-aud00", name="auditor", inheritedClusterRoles=["cluster-member"])
        self.add("roletemplates", "cluster-member", rules=[rule("", "nodes", "get")], roleTemplateIds=["storage"])
        self.add("roletemplates", "storage", rules=[rule("", "persistentvolumes", "get")])
        self.add("roletemplates", "view", external=True)
        self.add("roletemplates", "read-only", rules=[rule("", "pods", "get")], roleTemplateIds=["view"])
        own = [rule("apps", "deployments", "patch")]
        self.add("roletemplates", "rt-dep00", name="deployer", rules=own, roleTemplateIds=["read-only"])
        for owner in ("cluster-owner", "project-owner"):
            self.add("roletemplates", owner, rules=[rule("*", "*", "*")])

    def _bindings(self):
        self.bind("", "globalrolebinding-first", "admin", userId=ADMIN, labels=BOOTSTRAPPED, creatorId=None)
        self.bind("", "grb-system", "user", userId=SYSTEM, creatorId=None)
        self.bind("", "grb-alice", "user", userId=ALICE, creatorId=None)
        self.bind("", "grb-admins", "admin", groupPrincipalId=PLATFORM)
        self.bind("", "grb-support", "gr-aud00", userId=SUPPORT)
        self.bind("", "east-deploy-user-base", "user-base", userId=DEPLOY)
        self.bind(EAST, "creator-cluster-owner", "cluster-owner", userId=ADMIN, creatorId=None)
        self.bind(EAST, "deploy", "cluster-member", userId=DEPLOY, userPrincipalId=f"local://{DEPLOY}")
        self.bind(EAST, "crtb-grb-1", "cluster-member", userId=SUPPORT, **derived_from("grb-support"))
        self.bind(DEFAULT, "creator-project-owner", "project-owner", userId=ADMIN, creatorId=None)
        self.bind(PAYMENTS, "creator-project-owner", "project-owner", userId=ADMIN, creatorId=None)
        self.bind(PAYMENTS, "team", "rt-dep00", groupPrincipalId=STAFF)

    def add(self, collection, id_, **fields):
        created = f"2026-01-01T{next(self._minutes):04}Z"
        self.collections[collection].insert(0, {"id": id_, "created": created, **fields})  # not in order of age
        return id_

    def get(self, collection, id_):
        return next(item for item in self.collections[collection] if item["id"] == id_)

    def user(self, id_, *principals, **fields):
        return self.add("users", id_, principalIds=[*principals, f"local://{id_}"], **fields)

    def bind(self, place, name, role, **fields):
        """Add a binding to a cluster or a project, or with no place a global one, and return its id."""
        fields = {"name": name, "creatorId": ADMIN, **fields}
        if not place:
            return self.add("globalrolebindings", name, globalRoleId=role, **fields)
        scope = "project" if ":" in place else "cluster"
        fields |= {f"{scope}Id": place, "roleTemplateId": role}
        return self.add(f"{scope}roletemplatebindings", f"{place.replace(':', '-')}:{name}", **fields)

    @property
    def live(self):
        return Live(Listing(dict(self.collections), self.token_user, self.token_principals))

    def report(self, outputs=OUTPUTS, **changes):
        settings = EnvironmentSettings.model_validate(changed(SETTINGS, **changes))
        return classify("prod", Deployed(settings, outputs, self.resource_ids), self.live)

    def unmanaged(self, **changes):
        """Return the id of each unmanaged binding, or the subject of a grant that is no binding."""
        return {grant.binding_id or grant.subject.id for grant in self.report(**changes).unmanaged}
