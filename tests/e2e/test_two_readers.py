"""Our reader of the settings files is compared with the real engine's."""

import json
import random

import pytest

from ranchstack.automation import Project
from ranchstack.components.scalars import Ambiguity, resolve
from ranchstack.program.config.written import decoded, engine_text
from tests.support.bare_engine import BareEngine
from tests.support.settings import sample, write_settings

DUMP = "import os; open('seen.json', 'w').write(os.environ['PULUMI_CONFIG'])"
PIECES = [*"0011237890..--+_:eExXobT Z", "00", "10", "e+06", "e-05", "2026-", "01-", "15", "10:00:00", "0x", "é", "f"]
KNOWN = """030 09 0x1F 0o17 0b11 1e3 1_000 1.10 1.0 .5 1. -0 +1 0.5 -12 1e-05 1.5e+06 12e4567 9007199254740992 12:30
9007199254740993 2026-01-15 2026-1-5 2026-13-45 2026-02-30 2026-01-15T10:00:00Z 2026-01-15T10:00:00 true True TRUE tRue
false null Null ~ no off y Yes = << 1.2.3 v1.30 0x 1e _1 .e1 ._5 0_ 100000000000000000000000""".split()  # noqa: SIM905
QUOTED = ['"030"', "'no'", '"true"', '"12"', '"a\\tb\\u00e9"', "'it''s'", "!!str 1.10", '"two\\nlines\\n"', '" a "']


def scalars(count):
    """Return texts that are nearly numbers, dates and keywords, and that YAML allows without quotes."""
    chance = random.Random(1)
    generated = ("".join(chance.choices(PIECES, k=chance.randint(1, 5))).strip() for _ in range(count))
    return [
        *KNOWN,
        *(
            text
            for text in dict.fromkeys(generated)
            if text.strip("-") and text[-1] != ":" and "- " not in text and ": " not in text
        ),
    ]


def settings(texts):
    ours = {key.removeprefix("ranchstack:"): text for key, text in texts.items() if key.startswith("ranchstack:")}
    return decoded(ours)[0]


def spelt(value):
    """Return a form in which true differs from 1."""
    return json.dumps(value, sort_keys=True)


def our_reading(project):
    written = Project(project.folder).written("dev")
    return settings({key: engine_text(value) for key, value in written.config.items()}), written.problems


@pytest.fixture
def project(tmp_path):
    project = BareEngine(tmp_path, DUMP, dev={})
    project.pulumi("stack", "init", "dev")
    return project


def write_config(project, own, shared=()):
    file = project.folder / "Pulumi.dev.yaml"
    [salt] = [line for line in file.read_text().splitlines() if line.startswith("encryptionsalt")]
    file.write_text("\n  ranchstack:".join([f"{salt}\nconfig:", *own]))
    manifest = "\n  ranchstack:".join(["name: ranchstack\nruntime: python\nconfig:\n  a:b: c", *shared])
    (project.folder / "Pulumi.yaml").write_text(manifest)


def test_each_value_reaches_the_program_as_we_read_it_or_is_refused(project):
    texts = [*scalars(500), *QUOTED]
    own = [f"nested{number}:\n    a:\n    - {text}" for number, text in enumerate(texts)]
    own += [f"top{number}: {text}" for number, text in enumerate(texts[:150])]
    own += [f"key{number}:\n    {text}: a" for number, text in enumerate(texts[:150]) if text != "<<"]
    own += [
        "first: &first {a: 1, b: {c: 2}}",
        "merged: {<<: [*first, {a: 3, d: 4}], b: {e: 5}}",
        "blocks:\n    a: |\n      one\n       two\n    b: >-\n      one\n      two\n    c: {defaultMode: 0644}",
        "replaced: {a: 1}",
        "config:old: {a: 1}",
    ]
    shared = ["replaced: {value: {b: 2}}", "first.b.c: 7", "first.b.f: 8", "short: [1, a]", "preset: {default: true}"]
    for number, text in enumerate(texts[:100] + QUOTED):
        if resolve(text)[0] is not None:
            shared += [f"shared{number}:\n    value:\n      a: {text}", f"path{number}.a:\n    value: {text}"]
    write_config(project, own, shared)

    project.pulumi("preview")

    theirs = settings(json.loads((project.folder / "seen.json").read_text()))
    ours, problems = our_reading(project)
    refused = {problem.setting.partition(".")[0] for problem in problems}
    assert 100 < len(refused) < len(theirs) / 2
    assert {name: spelt(value) for name, value in ours.items() if name not in refused} == {
        name: spelt(value) for name, value in theirs.items() if name not in refused
    }
    # Nothing is refused that the engine would have passed on as the text that is written.
    assert [name for name in refused if name.startswith("nested") and ours[name] == theirs[name]] == []


def test_what_pulumi_writes_is_read_back_and_not_refused(project):
    texts = scalars(200)
    taken = [text for text in texts if resolve(text)[1] in (None, Ambiguity.SWITCH)] + ["0.00001", "1000000.5"]
    write_config(project, [f"old{number}:\n    a: {text}" for number, text in enumerate(taken)])
    before, _ = our_reading(project)
    # Pulumi turns long digits into a number that no provider can take, and that is refused.
    new = [text for text in texts if not (text.isdigit() and len(text) > 15)]
    pairs = [f"--plaintext=ranchstack:new{number}.values.a={text}" for number, text in enumerate(new)]

    project.pulumi("config", "set-all", "--path", *pairs)

    theirs = settings(
        {key: one.get("value", "") for key, one in json.loads(project.pulumi("config", "--json")).items()}
    )
    ours, problems = our_reading(project)
    assert problems == []
    assert spelt(ours) == spelt(theirs) and len(ours) == len(taken) + len(new)
    assert spelt({name: ours[name] for name in before}) == spelt(before)


def test_the_program_merges_as_the_commands_do_after_pulumi_has_rewritten_the_file(tmp_path):
    program = """
import pathlib
from ranchstack.program.config.configured import configured_environment
from ranchstack.program.stacks import StackId
pathlib.Path("seen.json").write_text(configured_environment(StackId("dev")).settings.model_dump_json())
"""
    shared = sample(keyLifeDays=30, downstream={"east": {"template": "standard"}})
    own = {name: shared.pop(name) for name in ("versions", "disposable")}
    own |= {"include": ["shared/company.yaml"], "keyLifeDays": "$unset", "gitops": {}}
    own["templates"] = {"downstream": {"standard": {"wave": 2, "description": "${ranchstack:cluster}"}}}
    project = BareEngine(tmp_path, program, dev=own)
    write_settings(project.folder / "shared/company.yaml", shared)
    project.pulumi("stack", "init", "dev")
    project.pulumi("config", "set", "--secret", "ranchstack:adminPassword", "a long enough password")
    project.pulumi("config", "set", "--path", "ranchstack:downstream.east.wave", "$unset")

    project.pulumi("preview")

    seen = json.loads((project.folder / "seen.json").read_text())
    assert seen == Project(project.folder).load("dev").settings.model_dump(mode="json")
    east = seen["downstream"]["east"]
    assert (east["wave"], east["description"], seen["key_life_days"], [*seen["gitops"]]) == (
        None,
        "east",
        365,
        ["apps"],
    )


def test_plain_pulumi_refuses_what_check_refuses(tmp_path):
    project = BareEngine(tmp_path, dev=sample(rancher={"values": {"create": "no"}}))
    project.pulumi("stack", "init", "dev")
    file = project.folder / "Pulumi.dev.yaml"
    text = file.read_text().replace("retention: 21", "retention: 030").replace("ranchstack:gitops", "ranchstak:gitops")
    file.write_text(f"{text}ranchstack:keyLifeDays: 30\n")

    printed = project.pulumi("preview", succeeds=False)

    problems = project.cli("check", "dev", status=2)["problems"]
    named = ["backups.retention", "rancher.values.create", "ranchstack:keyLifeDays", "ranchstak:gitops"]
    assert sorted(problem["setting"] for problem in problems) == named
    assert [printed.count(f"{problem['setting']}: {problem['message']}") for problem in problems] == [1] * 4


def test_a_secret_in_plain_text_never_reaches_the_backend_through_our_commands(tmp_path):
    project = BareEngine(tmp_path, dev=sample(adminPassword="a canary in the open"))
    project.store("dev", ["link"])

    for command in ("up", "destroy"):
        assert [one["setting"] for one in project.cli(command, "dev", "--yes", status=2)["problems"]] == [
            "adminPassword"
        ]

    assert not any(b"canary" in path.read_bytes() for path in project.backend.rglob("*") if path.is_file())
    printed = project.pulumi("preview", "--stack", "dev", succeeds=False)
    assert "adminPassword: is a secret" in printed and "canary" not in printed


def test_up_does_not_claim_to_delete_a_protected_resource_of_the_projects_own(tmp_path):
    program = (
        "import pulumi\npulumi.ComponentResource('my:index:Ledger', 'ledger', {}, pulumi.ResourceOptions(protect=True))"
    )
    project = BareEngine(tmp_path, program, dev=sample("prod", layout="single", promoteFrom=None))
    project.pulumi("stack", "init", "dev")
    project.pulumi("up", "--yes", "--skip-preview")

    [layer] = project.cli("up", "dev", "--yes")["layers"]

    assert layer["steps"] == []
    assert [one["urn"].rpartition("::")[2] for one in project.resources("dev") if one.get("protect")] == ["ledger"]
