"""RKE2 on AWS goes from an empty account to Rancher, then through an upgrade and the loss of its first server."""

import base64
import json

import httpx
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from ranchstack.sandbox.world.faults import SilentApi
from tests.support.settings import example

CLUSTER = "ranchstack-dev"
FIRST_SERVER = "urn:pulumi:dev::ranchstack::ranchstack:index:Rke2AwsCluster$aws:ec2/instance:Instance::cluster.server-0"


@pytest.fixture(scope="module")
def lab(open_lab):
    return open_lab("dev", example("rke2", cluster={"readyTimeoutSeconds": 1}))


@pytest.fixture(scope="module")
def outputs(lab):
    lab.world.faults(SilentApi(seconds=2))
    lab.change(cluster={"readyTimeoutSeconds": 90})
    lab.run("up")
    return lab.outputs()


def servers(lab):
    found = lab.aws("ec2").describe_instances(Filters=[{"Name": "instance-state-name", "Values": ["running"]}])
    instances = (instance for reservation in found["Reservations"] for instance in reservation["Instances"])
    return sorted(instances, key=lambda instance: instance["Tags"][0]["Value"])


def versions(lab):
    nodes = lab.get(CLUSTER, "default", "nodes")["items"]
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes}


def test_a_runner_that_is_blocked_is_told_of_the_allow_list(lab):
    lab.world.faults(SilentApi())
    assert "may be outside cluster.api.allowedCidrs" in lab.run("up", status=1)["dev"]["error"]


def test_the_kubeconfig_reaches_the_servers_through_the_load_balancer(lab, outputs, tmp_path):
    (tmp_path / "kubeconfig").write_text(outputs["kubeconfig"])
    nodes = lab.tool("kubectl", "--kubeconfig", str(tmp_path / "kubeconfig"), "get", "nodes", "--output", "name")
    assert sorted(nodes.split()) == sorted(f"node/{server['InstanceId']}" for server in servers(lab))
    assert ".elb." in json.loads(outputs["kubeconfig"])["clusters"][0]["cluster"]["server"]


def test_servers_are_spread_closed_and_encrypted(lab, outputs):
    created = servers(lab)
    assert len({server["Placement"]["AvailabilityZone"] for server in created}) == 3
    pinned = lab.aws("ssm").get_parameter(Name="/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-6.12-x86_64")
    assert {server["ImageId"] for server in created} == {pinned["Parameter"]["Value"]}
    assert not any(server.get("PublicIpAddress") or server.get("KeyName") for server in created)
    metadata = {
        (one["MetadataOptions"]["HttpTokens"], one["MetadataOptions"]["HttpPutResponseHopLimit"]) for one in created
    }
    assert metadata == {("required", 1)}
    assert [
        volume["Encrypted"] for volume in lab.aws("ec2").describe_volumes()["Volumes"] if volume["Attachments"]
    ] == [True] * 3


def test_only_the_allow_list_and_the_nat_addresses_reach_the_api(lab, outputs):
    ec2 = lab.aws("ec2")
    nats = {f"{address['PublicIp']}/32" for address in ec2.describe_addresses()["Addresses"]}
    (group,) = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": [f"{CLUSTER}-api"]}])[
        "SecurityGroups"
    ]
    ranges = {rule["FromPort"]: {one["CidrIp"] for one in rule["IpRanges"]} for rule in group["IpPermissions"]}
    assert ranges == {6443: {"203.0.113.0/24", *nats}, 9345: nats}


def test_no_key_is_in_user_data_or_plain_in_state(lab, outputs):
    keys = json.loads(
        lab.aws("ssm").get_parameter(Name=outputs["keysParameter"], WithDecryption=True)["Parameter"]["Value"]
    )
    attribute = lab.aws("ec2").describe_instance_attribute(
        InstanceId=servers(lab)[0]["InstanceId"], Attribute="userData"
    )
    exposed = (
        base64.b64decode(attribute["UserData"]["Value"]).decode() + lab.pulumi("stack", "export", "-s", "dev").stdout
    )
    for secret in (keys["token"], keys["files"]["client-ca.key"].splitlines()[1], outputs["backupSecretKeys"]["local"]):
        assert secret not in exposed


def test_snapshots_go_to_the_bucket(lab, outputs):
    stored = lab.secret(CLUSTER, "kube-system", "etcd-snapshot-s3")
    assert (stored["etcd-s3-bucket"], stored["etcd-s3-folder"]) == (outputs["backupBucket"], "local/")
    assert stored["etcd-s3-secret-key"] == outputs["backupSecretKeys"]["local"]
    assert stored["etcd-s3-retention"] == "63"


def test_rancher_runs_behind_the_bundled_ingress(lab, outputs):
    assert lab.get(CLUSTER, "cattle-system", "ingress", "rancher")["spec"]["ingressClassName"] == "traefik"
    (balancer,) = lab.aws("elbv2").describe_load_balancers(Names=[f"{CLUSTER}-ingress"])["LoadBalancers"]
    assert outputs["ingressAddress"] == balancer["DNSName"]
    assert outputs["rancherToken"]


def test_an_upgrade_stays_in_place_and_a_new_first_server_rejoins(lab, outputs):
    before = [server["InstanceId"] for server in servers(lab)]
    image = "ami-0123456789abcdef0"
    lab.change(
        versions={"kubernetes": "v1.35.6+rke2r1"}, cluster={"servers": {"ami": image, "instanceType": "m6i.2xlarge"}}
    )
    lab.pulumi("state", "unprotect", FIRST_SERVER, "-s", "dev", "--yes")
    snapshot = lab.cli("backup", "now", "dev", "local", "--sandbox").stdout.strip()
    steps = lab.cli("backup", "restore", "dev", "local", snapshot, "--sandbox").stdout
    assert "which the cluster has now" in steps
    assert f"On {before[0]}, restore the snapshot." in steps
    up = ["pulumi", "--non-interactive", "up", "-s", "dev", "--replace", FIRST_SERVER, "--yes", "--skip-preview"]
    lab.cli("sandbox", "run", "--", "env", "RANCHSTACK_ALLOW=backed-up:kubernetes", *up)

    first, *others = after = servers(lab)
    assert [server["InstanceId"] for server in others] == before[1:]
    assert [server["ImageId"] == image for server in after] == [True, False, False]
    assert [server["InstanceType"] for server in after] == ["m6i.2xlarge", "m6i.xlarge", "m6i.xlarge"]
    assert first["InstanceId"] != before[0]
    assert versions(lab) == {server["InstanceId"]: "v1.35.6+rke2r1" for server in after}
    assert lab.releases(CLUSTER, "cattle-system")["rancher"]["version"] == 1
    assert lab.outputs()["rancherToken"] == outputs["rancherToken"]
    lab.assert_up_to_date()


def test_the_api_stops_answering_when_its_load_balancer_has_no_targets(lab, outputs):
    elb = lab.aws("elbv2")
    (group,) = elb.describe_target_groups(Names=[f"{CLUSTER}-6443"])["TargetGroups"]
    targets = [{"Id": server["InstanceId"], "Port": 6443} for server in servers(lab)]
    elb.deregister_targets(TargetGroupArn=group["TargetGroupArn"], Targets=targets)
    server = json.loads(outputs["kubeconfig"])["clusters"][0]["cluster"]["server"]
    proxy = lab.world.environ("dev")["HTTPS_PROXY"]
    for attempt in Retrying(stop=stop_after_delay(30), wait=wait_fixed(0.5), reraise=True):
        with attempt:
            with pytest.raises(httpx.HTTPError) as failure:  # until then, because the cluster's CA is missing
                httpx.get(f"{server}/readyz", proxy=proxy)
            assert "502" in str(failure.value)
