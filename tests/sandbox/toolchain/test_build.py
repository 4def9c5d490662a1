import os
from pathlib import Path

import pytest

from ranchstack.sandbox import toolchain
from ranchstack.sandbox.toolchain import ToolchainError, build

GO = f"""#!/bin/sh
case $1 in
version) echo go version go1.26.0 ;;
mod) mkdir -p "$GOMODCACHE" {Path(build._KINDS_PATH).parent}; touch "$GOMODCACHE/module" ;;
build) [ -z "$BUILD_FAILS" ] || exit 1; for binary; do :; done; touch "$binary" ;;
esac
"""


@pytest.fixture(autouse=True)
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (tmp_path / "go").write_text(GO)
    (tmp_path / "go").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("RANCHSTACK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(toolchain, "install_programs", lambda report: tmp_path)
    monkeypatch.setattr(toolchain, "write_tables", lambda programs, plugin, report: tmp_path)
    return tmp_path / "cache"


def test_go_caches_survive_a_failed_build_and_are_deleted_after_a_successful_one(
    cache: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("BUILD_FAILS", "1")
    with pytest.raises(ToolchainError):
        toolchain.install(print)
    assert list(cache.rglob("module"))

    monkeypatch.delenv("BUILD_FAILS")
    plugin = toolchain.install(print).plugin

    assert [entry for entry in cache.iterdir() if entry.is_dir()] == [plugin.parent]
    assert not list(cache.rglob("module"))


def test_go_caches_are_kept_on_request(cache: Path) -> None:
    toolchain.install(print, keep_go_cache=True)

    assert list(cache.rglob("module")) == [cache / "go" / "modules" / "module"]
