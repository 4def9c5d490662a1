import pytest

from tests.sandbox.world.fakes import small_world
from tests.support.downstream import StandIn


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def stand_in(tmp_path, monkeypatch):
    async with small_world(tmp_path) as small:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{small.servers.front_door.port}")
        monkeypatch.setenv("no_proxy", "")
        yield await StandIn.start(small)
