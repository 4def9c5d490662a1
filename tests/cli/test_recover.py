import pytest
from typer.testing import CliRunner

from ranchstack.automation.recovery.findings import Finding
from ranchstack.automation.recovery.recover import Recovery
from ranchstack.cli import operate
from ranchstack.cli.app import app
from ranchstack.program.stacks import StackId


@pytest.mark.parametrize(
    ("by_hand", "status", "ending"),
    [
        (False, 0, "Repaired. Now run `ranchstack up dev`."),
        (True, 3, "Fix this by hand, and then run `ranchstack up dev`: dev: a key was left Delete it."),
    ],
)
def test_recover_says_repaired_only_if_nothing_needs_a_person(monkeypatch, by_hand, status, ending):
    findings = [Finding(StackId("dev"), "pendingOperation", "a key was left", "Delete it.", by_hand=by_hand)]

    class Deployment:
        def recover(self, confirm, *, allow):
            return Recovery("dev", findings, mended=confirm(findings))

    monkeypatch.setattr(operate, "open_deployment", lambda folder, environment, *, in_sandbox: Deployment())
    result = CliRunner().invoke(app, ["recover", "dev", "--yes"], catch_exceptions=False)
    assert result.exit_code == status
    assert " ".join(result.stdout.split()).endswith(ending)
