import pytest

from ranchstack.sandbox.toolchain import ToolchainError
from ranchstack.sandbox.toolchain.rke1 import PROVIDER_VARIABLE, own_provider


def test_the_variable_must_name_an_executable_file(tmp_path, monkeypatch):
    monkeypatch.delenv(PROVIDER_VARIABLE, raising=False)
    assert own_provider() is None
    binary = tmp_path / "provider"
    binary.touch()
    for wrong in (tmp_path, tmp_path / "absent", binary):
        monkeypatch.setenv(PROVIDER_VARIABLE, str(wrong))
        with pytest.raises(ToolchainError, match=f"{PROVIDER_VARIABLE} is .* not an executable file"):
            own_provider()
    binary.chmod(0o700)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(PROVIDER_VARIABLE, "provider")
    assert own_provider() == binary.resolve()  # commands run in another folder
