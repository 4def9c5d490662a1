import base64
import json
from dataclasses import replace

import pytest

from ranchstack.program.layers.cluster.existing.guards import problems
from tests.support.applied import load
from tests.support.settings import example


def kubeconfig(host, authorities, token="first"):
    bundle = "".join(f"-----BEGIN CERTIFICATE-----\n{one}\n-----END CERTIFICATE-----\n" for one in authorities.split())
    ca = base64.b64encode(bundle.encode()).decode()
    return json.dumps(
        {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": f"https://{host}", "certificate-authority-data": ca}}],
            "users": [{"name": "it", "user": {"token": token}}],
        }
    )


@pytest.mark.parametrize(
    ("new", "allowed", "refused"),
    [
        (kubeconfig("prod.example.com", "ours", "renewed"), (), []),
        (kubeconfig("moved.example.com", "ours"), (), []),
        (kubeconfig("prod.example.com", "ours next"), (), []),
        (kubeconfig("prod.example.com", "theirs"), (), ["kubeconfig"]),
        (kubeconfig("prod.example.com/k8s/clusters/c-b", "ours"), (), ["kubeconfig"]),
        (kubeconfig("staging.example.com", "theirs"), (), ["kubeconfig"]),
        (kubeconfig("staging.example.com", "theirs"), ["kubeconfig"], []),
    ],
    ids=[
        "new credentials",
        "new address",
        "a further CA",
        "another CA",
        "another path",
        "another cluster",
        "with consent",
    ],
)
def test_only_the_kubeconfig_of_another_cluster_needs_consent(tmp_path, new, allowed, refused):
    environment = replace(load(tmp_path, example("flux-https")), secrets={"kubeconfig": new})
    previous = {"clusterIdentifier": "existing", "kubeconfig": kubeconfig("prod.example.com", "ours")}
    assert [problem.setting for problem in problems(environment, previous, allowed)] == refused
