"""These tests check what ranchstack relies on in Rancher. The stand-in must pass whatever a real server passes."""

from pathlib import Path

import pytest

from .client import Client, eventually
from .servers import PREFIX, RealRancher, StandIn, variable


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.e2e)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if variable("URL"):
        yield RealRancher()
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RANCHSTACK_SANDBOX_DIR", str(tmp_path_factory.mktemp("sandboxes")))
        stand_in = StandIn(tmp_path_factory.mktemp("stand-in"))
        yield stand_in
        stand_in.close()


@pytest.fixture(scope="module")
def rancher(server):
    """Return a client for an administrator that exists only for this file, so that all of its tokens are ours."""
    with Client(server, server.token) as given:
        user = given.create_user("admin")
        key = given.call("POST", "/v3/tokens", {"description": "conformance"}, token=given.session_of(user))
        with Client(server, key["token"]) as client:
            client.user = user
            client.version = client.get("/v3/settings/server-version")["value"].removeprefix("v")
            client.minor = tuple(map(int, client.version.split(".")[:2]))
            eventually(lambda: client.get("/v3/clusters/local"))  # its role takes effect after a moment
            yield client


@pytest.fixture(scope="module")
def nodes(server):
    if not server.can_join:
        pytest.skip(f"It needs nodes. Set {PREFIX}JOIN.")


@pytest.fixture(scope="module")
def bucket(server):
    return server.bucket or pytest.skip(f"It needs a bucket. Set {PREFIX}S3_BUCKET.")
