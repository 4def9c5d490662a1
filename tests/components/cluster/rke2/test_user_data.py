"""Checks the user data with cloud-init and shellcheck, and runs its script among fakes of every outside command."""

import subprocess
import tarfile

import pytest

from tests.components.cluster.rke2.machines import (
    FILES,
    NEW,
    OLD,
    RELEASED_SCRIPT,
    Cloud,
    Server,
    data_of,
    tool,
    written_by,
)


@pytest.fixture
def cloud(tmp_path):
    return Cloud(tmp_path)


def test_cloud_init_accepts_it_and_it_fits_ec2(tmp_path):
    assert len(data_of(0).encode()) < 15_000  # of 16 KB, with room for real names
    (tmp_path / "user-data").write_text(data_of(0))
    command = [tool("cloud-init"), "schema", "--config-file", tmp_path / "user-data"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_shellcheck_accepts_the_script():
    script = written_by(data_of(0))["/usr/local/sbin/ranchstack-server"]
    done = subprocess.run([tool("shellcheck"), "-"], input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_first_server_creates_the_cluster_and_the_others_wait_to_join(cloud):
    first, second = Server(cloud, 0, "i-0"), Server(cloud, 1, "i-1")
    assert "Waiting for the cluster" in second.tick()
    assert second.starts == 0
    for server in (first, second, first, second):
        server.tick()
    assert "server" not in first.config
    assert first.authorities == FILES
    assert second.config == {
        **first.config,
        "server": "https://api.invalid:9345",
        "node-name": "i-1",
        "node-label": ["ranchstack/server=1"],
    }
    assert (second.config["token"], second.authorities) == ("the-token", {})
    assert [(server.starts, server.is_current) for server in (first, second)] == [(1, True)] * 2


def test_a_new_first_server_never_creates_a_cluster_even_while_the_old_one_is_down(cloud):
    (first,) = cloud.running(1)
    first.shell(["systemctl stop rke2-server"])
    replacement = Server(cloud, 0, "i-new")
    replacement.tick()
    assert replacement.starts == 0
    first.shell(["systemctl start rke2-server"])
    replacement.tick()
    assert (replacement.starts, "server" in replacement.config, replacement.authorities) == (1, True, {})


def test_a_new_first_server_joins_a_cluster_whose_lockout_tags_were_removed(cloud):
    cloud.running(1)
    (cloud.folder / "seals").write_text("")
    replacement = Server(cloud, 0, "i-new")
    replacement.tick()
    assert "server" in replacement.config


def test_no_pod_starts_before_the_server_locks_itself_out(cloud):
    server = Server(cloud, 0, "i-0")
    cloud.switch("tagging-fails")
    assert "Throttling" in server.tick(status=1)
    assert server.starts == 0
    cloud.switch("tagging-fails", on=False)
    cloud.switch("answer-is-lost")
    server.tick()
    assert (server.starts, "server" in server.config) == (1, False)


def test_servers_upgrade_one_after_another(cloud):
    servers = cloud.running(3)
    cloud.publish(NEW)
    for done in range(1, 4):
        for server in reversed(servers):
            server.tick()
        assert [server.is_current for server in servers] == [number < done for number in range(3)]
    assert {server.version for server in servers} == {NEW}


def test_a_bad_release_stops_at_one_server_and_can_be_rolled_back(cloud):
    first, second = cloud.running(2)
    cloud.publish(NEW)
    cloud.switch("start-fails")
    first.tick()
    assert "Waiting for the other servers" in second.tick()
    cloud.switch("start-fails", on=False)
    cloud.publish(OLD)
    first.tick()
    second.tick()
    assert [(server.starts, server.is_current) for server in (first, second)] == [(3, True), (1, True)]


def test_a_download_with_the_wrong_checksum_is_not_installed(cloud):
    (server,) = cloud.running(1)
    cloud.publish(NEW, checksum="f" * 64)
    server.tick(status=1)
    assert (server.starts, server.version) == (1, OLD)


def test_an_earlier_minor_is_never_unpacked_over_one_that_has_run(cloud):
    (server,) = cloud.running(1)
    cloud.publish(NEW)
    server.tick()
    cloud.publish(OLD)
    assert "RKE2 1.35 has run here" in server.tick(status=1)
    assert (server.starts, server.version) == (2, NEW)


def test_an_earlier_minor_is_never_unpacked_over_one_that_rancher_installed(cloud):
    (server,) = cloud.running(1)
    cloud.publish(NEW)
    [archive] = cloud.folder.glob("**/v1.35*/*.tar.gz")
    with tarfile.open(archive) as release:
        release.extractall(server.root / "usr/local", filter="data")
    cloud.publish("v1.34.10+rke2r1")
    server.tick(status=1)
    assert (server.starts, server.version) == (1, NEW)


def test_an_earlier_patch_is_installed(cloud):
    (server,) = cloud.running(1)
    cloud.publish("v1.34.2+rke2r1")
    server.tick()
    assert (server.version, server.is_current) == ("v1.34.2+rke2r1", True)


def test_servers_renew_their_certificates_on_different_days(cloud):
    servers = cloud.running(2)
    for days_left, renewed in [(80.5, [False, False]), (79.5, [True, False]), (78.5, [True, True])]:
        for server in servers:
            if server.starts == 1:
                server.age_certificates(days_left)
            server.tick()
        assert [server.has_new_certificates for server in servers] == renewed
    assert [(server.starts, server.is_current) for server in servers] == [(2, True)] * 2


@pytest.mark.parametrize(("days_left", "renewed"), [(30, False), (10, True), (-1, True)])
def test_a_renewal_waits_for_a_server_that_is_down_but_not_until_it_is_too_late(cloud, days_left, renewed):
    first, second = cloud.running(2)
    cloud.switch("start-fails")
    second.shell(["systemctl restart rke2-server"])
    cloud.switch("start-fails", on=False)
    first.age_certificates(days_left)
    first.tick()
    assert first.has_new_certificates == renewed


def test_a_restart_that_renews_nothing_is_not_repeated_that_day(cloud):
    (server,) = cloud.running(1)
    for _ in range(2):
        server.age_certificates(30)
        server.tick()
    assert server.starts == 2


@pytest.mark.parametrize(("script", "starts"), [(None, 1), (RELEASED_SCRIPT, 2)], ids=["today", "0.2.0"])
def test_a_new_serial_restarts_only_servers_that_cannot_renew_by_themselves_and_one_at_a_time(tmp_path, script, starts):
    cloud = Cloud(tmp_path, script)
    first, second = cloud.running(2)
    for server in (first, second):
        server.age_certificates(85)
    cloud.publish(OLD, serial="2")
    second.tick()
    assert second.starts == 1
    first.tick()
    second.tick()
    found = [(server.starts, server.has_new_certificates, server.is_current) for server in (first, second)]
    assert found == [(starts, starts == 2, True)] * 2
