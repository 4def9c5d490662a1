"""A plan is shown on the terminal and in Markdown."""

import io
import re

import pytest
from rich.console import Console

from ranchstack.automation import LayerReport, Problem, Report, Result, to_markdown
from ranchstack.automation.report import BackupTaken, Diff, Step
from ranchstack.cli import progress
from ranchstack.cli.results import print_report
from ranchstack.program.stacks import StackId
from tests.support.engine_events import DOWNSTREAM, RKE2

BACKUP = BackupTaken("apps", "on-demand-apps-1767000000", "downstream.apps goes from v1.33 to v1.34")


def console_on(file, **options):
    return Console(file=file, markup=False, highlight=False, emoji=False, soft_wrap=True, width=100, **options)


def on_terminal(report):
    file = io.StringIO()
    print_report(report, console_on(file))
    return file.getvalue()


def preview(*steps, problems=()):
    return Report("prod", "preview", [LayerReport(DOWNSTREAM, Result.SUCCEEDED, list(steps))], list(problems))


def update(*diffs, name="downstream.east.cluster", **more):
    return Step("update", RKE2, name, f"urn::{name}", diffs, **more)


@pytest.fixture(params=[on_terminal, to_markdown])
def shown(request):
    return request.param


def test_a_plan_has_values_effects_and_missing_consent_and_then_its_problems():
    pods = Diff("rkeConfig.machineGlobalConfig.kubelet-arg", "max-pods=150", "max-pods=15")
    report = preview(
        update(pods, effects=("restarts RKE2 on every node, 10% of workers at a time",)),
        Step("delete", RKE2, "downstream.edge.cluster", "urn", needs="downstream.edge.cluster"),
        problems=[Problem("downstream.edge.cluster", "this would delete it.")],
    )
    plan = [
        "~ downstream.east.cluster (ClusterV2)",
        "    rkeConfig.machineGlobalConfig.kubelet-arg   max-pods=150 -> max-pods=15",
        "    restarts RKE2 on every node, 10% of workers at a time",
        "- downstream.edge.cluster (ClusterV2)           needs --allow downstream.edge.cluster",
    ]
    assert on_terminal(report).splitlines()[:5] == ["prod.downstream", *(f"  {line}" for line in plan)]
    assert on_terminal(report).endswith("Refused:\n  downstream.edge.cluster: this would delete it.\n")
    assert "\n".join(["```diff", "# prod.downstream", *plan, "```"]) in to_markdown(report)
    assert to_markdown(report).endswith("downstream.edge.cluster: this would delete it.\n```\n")


def test_a_long_value_is_cut_where_it_differs_and_is_whole_in_json(shown):
    old, new = ("a" * 5000 + word + "z" * 5000 for word in ("OLD", "NEW"))
    report = preview(update(Diff("userData", old, new)))
    assert re.search(r"userData   \.\.\.a{20}OLDz+\.\.\. -> \.\.\.a{20}NEWz+\.\.\.\n", shown(report))
    assert len(shown(report)) < 1000
    assert report.to_json()["layers"][0]["steps"][0]["diffs"] == [{"path": "userData", "old": old, "new": new}]


def test_values_that_read_alike_are_told_apart(shown):
    text = shown(preview(update(Diff("a", "1", 1), Diff("b", "x", "x "), Diff("c", None, ""))))
    assert all(part in text for part in ('"1" -> 1', 'x -> "x "', '(not set) -> ""'))


def test_users_text_stays_text(shown):
    text = "[red]:x:\x1b[2J\u202e\ud800\n```\n- downstream.fake"
    report = preview(update(Diff("description", None, text)), problems=[Problem("a", "\x1b[2J")])
    assert r"-> [red]:x:\x1b[2J\u202e\ud800\n```\n- downstream.fake" in shown(report)
    assert "\x1b" not in shown(report)
    assert "\n````diff\n" in to_markdown(report)


def test_markdown_fits_a_comment_and_keeps_every_deletion():
    diffs = [Diff(f"values.key{number}", "a" * 200, "b" * 200) for number in range(60)]
    steps = [update(*diffs, name=f"downstream.c{number}.cluster") for number in range(100)]
    steps += [Step("create", RKE2, f"downstream.new{number}.cluster", "urn") for number in range(3000)]
    steps += [Step("delete", RKE2, "downstream.edge.cluster", "urn")]
    noisy = [
        LayerReport(StackId("prod", "gitops", f"c{number}"), Result.FAILED, error="`" * 9000, effects=["e" * 9000])
        for number in range(50)
    ]
    text = to_markdown(Report("prod", "preview", [*preview(*steps).layers, *noisy], [Problem("a", "b" * 90_000)]))
    assert len(text) <= 65_536
    assert "\n- downstream.edge.cluster" in text
    assert "\n~ downstream.c99.cluster" in text
    assert re.search(r"# and \d+ more", text)


def test_up_shows_what_it_left_unapplied_and_what_is_unhealthy(shown):
    left = Step("delete", "a:b:Binding", "downstream.apps.binding.team", "urn")
    paused = LayerReport(DOWNSTREAM, Result.WAITING, unapplied=[left])
    skipped = LayerReport(StackId("prod", "rancher"), Result.UNCHANGED, troubles=["Rancher has no pods."])
    text = shown(Report("prod", "up", [paused, skipped]))
    assert re.search(r"prod.downstream: planned, and not applied\n *- downstream.apps.binding.team", text)
    assert "Rancher has no pods." in text
    assert Report("prod", "up", [skipped]).status == 3


def test_the_report_names_the_backup(shown):
    report = Report("prod", "up", preview(update()).layers, backups=[BACKUP])
    assert BACKUP.name in shown(report)
    assert report.to_json()["backups"] == [{"source": "apps", "name": BACKUP.name, "reason": BACKUP.reason}]


def screen(output):
    """Return the lines that a terminal is left with, given what rich writes: cursor up, erase line, and text."""
    lines, row = [""], 0
    for token in re.findall(r"\x1b\[[0-9;?]*[A-Za-z]|\n|[^\x1b\r\n]+", output):
        if token == "\n":
            row += 1
            lines += [""] * (row + 1 - len(lines))
        elif token == "\x1b[1A":
            row -= 1
        elif token == "\x1b[2K":
            lines[row] = ""
        elif not token.startswith("\x1b"):
            lines[row] += token
    return [line for line in lines if line]


def test_the_live_table_leaves_the_preview_and_the_backups_name_on_the_screen(monkeypatch):
    file = io.StringIO()
    terminal = console_on(file, force_terminal=True, _environ={"TERM": "xterm"})
    monkeypatch.setattr(progress, "err", terminal)
    monkeypatch.delenv("CI", raising=False)
    stacks = [StackId("prod", layer) for layer in ("backups", "cluster", "rancher", "downstream")]
    plan = [f"line {number} of the plan" for number in range(6)]
    run = progress.Progress()
    with run.shown():
        run.observer.planned("preview", stacks)
        with run.hidden():
            terminal.print("\n".join(plan))
        run.observer.backed_up(BACKUP)
        run.observer.planned("up", stacks)
    assert screen(file.getvalue()) == [*plan, f"Backup: {BACKUP}"]


@pytest.mark.parametrize(
    ("result", "shown"), [(Result.UNCHANGED, True), (Result.FAILED, False), (Result.WAITING, False)]
)
def test_only_a_successful_up_ends_with_ranchers_address(result, shown):
    report = Report("prod", "up", [LayerReport(DOWNSTREAM, result)], rancher_url="https://rancher.example.com")
    assert on_terminal(report).endswith("\nRancher: https://rancher.example.com\n") is shown
