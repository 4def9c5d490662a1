import threading
from pathlib import Path

import pytest

from ranchstack.sandbox.toolchain import ToolchainError
from ranchstack.sandbox.toolchain.cache import create_once


@pytest.fixture(autouse=True)
def own_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RANCHSTACK_CACHE_DIR", str(tmp_path / "cache"))


def test_what_an_interrupted_run_left_is_not_trusted() -> None:
    def interrupted(folder: Path) -> None:
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        create_once("thing", interrupted, print)
    folder = create_once("thing", lambda folder: (folder / "whole").touch(), print)

    assert (folder / "whole").exists()
    assert not (folder / "half").exists()


def test_a_second_command_says_that_it_waits_and_then_uses_what_the_first_created() -> None:
    filled: list[Path] = []
    waiting = threading.Event()
    second = threading.Thread(target=create_once, args=("thing", filled.append, lambda _: waiting.set()))

    def fill(folder: Path) -> None:
        second.start()
        assert waiting.wait(10)
        filled.append(folder)

    folder = create_once("thing", fill, print)
    second.join()

    assert filled == [folder]


def test_an_unusable_cache_folder_is_explained(tmp_path: Path) -> None:
    (tmp_path / "cache").write_text("a file is in the way")

    with pytest.raises(ToolchainError, match="RANCHSTACK_CACHE_DIR"):
        create_once("thing", print, print)
