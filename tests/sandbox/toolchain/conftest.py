from pathlib import Path

import pytest

from ranchstack.sandbox.environ import isolated_environ
from ranchstack.sandbox.toolchain import install
from ranchstack.sandbox.vault import Vault


@pytest.fixture
def environ(tmp_path: Path) -> dict[str, str]:
    tools = install(print)
    tools.link_plugins(tmp_path / "pulumi")
    passphrase = Vault(tmp_path / "vault").passphrase
    return isolated_environ(
        home=tmp_path, pulumi_home=tmp_path / "pulumi", backend=tmp_path, programs=tools.bin, passphrase=passphrase
    )
