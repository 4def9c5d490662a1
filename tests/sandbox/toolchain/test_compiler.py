import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ranchstack.sandbox.toolchain import ToolchainError, compiler, conda


def fake_go(folder: Path, script: str) -> Path:
    go = folder / "go"
    go.write_text(f"#!/bin/sh\n{script}\n")
    go.chmod(0o755)
    return go


@pytest.mark.parametrize(("version", "own"), [("1.26.0", True), ("1.100rc1", True), ("1.9.7", False)])
def test_go_is_downloaded_only_when_the_machines_own_is_too_old(
    version: str, own: bool, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    go = fake_go(tmp_path, f"echo go version go{version} linux/amd64")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RANCHSTACK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(conda, "install_packages", lambda *_: None)

    assert (compiler.find_go(print) == go) is own


def test_a_failed_build_shows_the_output_of_go(tmp_path: Path) -> None:
    go = fake_go(tmp_path, "echo no space left on device >&2; exit 1")

    with pytest.raises(ToolchainError, match="no space left on device"):
        compiler.run_go(go, ["build"], tmp_path, print)


def test_a_long_build_reports_progress(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(compiler, "INTERVAL_SECONDS", 0.05)
    go = fake_go(tmp_path, "echo first; until [ -e seen ]; do sleep 0.05; done; echo second")

    def on_tick(lines: list[str]) -> None:
        if lines == ["first"]:
            (tmp_path / "seen").touch()

    assert compiler.run_go(go, ["build"], tmp_path, on_tick) == ["first", "second"]


def test_no_compiler_outlives_a_killed_command(tmp_path: Path) -> None:
    go = fake_go(tmp_path, "sleep 60 & touch started; wait")
    script = f"import pathlib, {compiler.__name__} as c; c.run_go({str(go)!r}, ['build'], pathlib.Path.cwd(), print)"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as command:
        while not (tmp_path / "started").exists():
            assert command.poll() is None
            time.sleep(0.02)
        descendants = psutil.Process(command.pid).children(recursive=True)
        assert len(descendants) >= 2
        command.kill()

    _, left = psutil.wait_procs(descendants, timeout=5)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
