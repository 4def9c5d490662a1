"""Flags in `extraArgs` that undo a protection break a policy, on RKE2 and on RKE1."""

import pytest

from tests.support.checks import checked
from tests.support.settings import example

ACCESS, AUDIT, ENCRYPTION = "cluster-access-control", "cluster-audit", "cluster-secrets-encryption"
UNSAFE = [
    ("apiServer", "authorization-mode", "AlwaysAllow", ACCESS),
    ("apiServer", "authorization_mode", "Node,RBAC,AlwaysAllow", ACCESS),
    ("apiServer", "authorization-mode-", "AlwaysAllow", ACCESS),
    ("apiServer", "anonymous-auth", True, ACCESS),
    ("apiServer", "service-account-lookup", "F", ACCESS),
    ("apiServer", "requestheader-allowed-names", "", ACCESS),
    ("apiServer", "enable-admission-plugins", "AlwaysPullImages", ACCESS),
    ("apiServer", "disable-admission-plugins", "DefaultStorageClass,CertificateSigning", ACCESS),
    ("kubelet", "anonymous-auth", 1, ACCESS),
    ("kubelet", "authorization-mode", "AlwaysAllow", ACCESS),
    ("kubelet", "read-only-port", 10255, ACCESS),
    ("controllerManager", "use-service-account-credentials", False, ACCESS),
    ("scheduler", "authorization-always-allow-paths", "/*", ACCESS),
    ("apiServer", "audit_policy_file", "", AUDIT),
    ("apiServer", "encryption-provider-config", "", ENCRYPTION),
]
SAFE = {
    "apiServer": {
        "authorization-mode": "Node,RBAC,Webhook",
        "anonymous-auth": False,
        "enable-admission-plugins": "NodeRestriction,AlwaysPullImages",
        "disable-admission-plugins": "DefaultStorageClass",
        "encryption-provider-config": "/etc/kms/config.yaml",
    },
    "kubelet": {"read-only-port": 0, "authorization-mode": "Webhook"},
    "scheduler": {"authorization-always-allow-paths": "/healthz,/metrics"},
}
CLUSTERS = pytest.mark.parametrize(("name", "cluster"), [("existing-rancher", "apps"), ("rke1", "legacy")])


def refusals(folder, name, cluster, **settings):
    return [problem.message for problem in checked(folder, example(name, downstream={cluster: settings})).problems]


@CLUSTERS
def test_each_flag_that_undoes_a_protection_is_named(tmp_path, name, cluster):
    flags = {}
    for program, flag, value, _ in UNSAFE:
        flags.setdefault(program, {})[flag] = value
    found = refusals(tmp_path, name, cluster, extraArgs=flags, auditLog={"path": "/dev/null"})
    expected = [f"policy {rule}: the {program} flag `{flag}" for program, flag, _, rule in UNSAFE]
    expected.append(f"policy {AUDIT}: the apiServer flag `audit-log-path")
    assert sorted(message.partition("=")[0] for message in found) == sorted(expected)


@CLUSTERS
def test_the_same_flags_pass_with_values_that_keep_it(tmp_path, name, cluster):
    assert refusals(tmp_path, name, cluster, extraArgs=SAFE) == []
