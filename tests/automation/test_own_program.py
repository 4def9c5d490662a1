"""`check` runs the project's own `__main__.py`."""

import os
import sys

import pytest

from ranchstack.automation import Project, check
from ranchstack.automation.check import check_environment
from tests.support.settings import SECRET, needing_no_backups, on_existing_cluster, write_project

RUN = "from ranchstack.program import run\nrun()\n"


def project(folder, program, others="", **changes):
    config = needing_no_backups(on_existing_cluster(backups=None, downstream=None, disposable=None, **changes))
    write_project(folder, dev=config)
    with (folder / "Pulumi.dev.yaml").open("a") as file:
        file.write(others)
    (folder / "__main__.py").write_text(program)
    return Project(folder)


def test_own_resources_are_in_the_graph_and_under_the_policies_and_the_caller_is_untouched(tmp_path, capfd):
    (tmp_path / "extras").mkdir()
    (tmp_path / "extras/size.txt").write_text("large")
    (tmp_path / "extras/buckets.py").write_text("""
import os, pulumi, pulumi_aws as aws
print("noise")
tags = {"size": open("extras/size.txt").read(), "team": pulumi.Config("mine").require("team"), "by": os.environ["WHO"]}
bucket = aws.s3.Bucket("logs", tags=tags, opts=pulumi.ResourceOptions(protect=True))
switches = ("block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets")
aws.s3.BucketPublicAccessBlock("logs", bucket=bucket.id, **dict.fromkeys(switches, True))
aws.s3.BucketServerSideEncryptionConfiguration("logs", bucket=bucket.id, rules=[])
aws.ec2.Instance("bastion", ami="ami-1", instance_type="t3.micro")
""")
    environment = project(tmp_path, f"import extras.buckets\n{RUN}", "  mine:team: blue\n").load("dev")
    before = list(sys.path), os.getcwd()  # noqa: PTH109

    report = check_environment(environment, {**os.environ, "WHO": "the engine"})

    [bucket] = [one.to_json(show_secrets=False) for one in report.resources if one.type == "aws:s3/bucket:Bucket"]
    assert (bucket["layer"], bucket["protect"]) == ("own", True)
    assert bucket["inputs"]["tags"] == {"size": "large", "team": "blue", "by": "the engine"}
    assert [(one.setting, one.message.partition(":")[0]) for one in report.problems] == [("bastion", "policy imdsv2")]
    assert "rancher.rancher" in [one.name for one in report.resources]
    assert (list(sys.path), os.getcwd()) == before and "extras" not in sys.modules  # noqa: PTH109
    assert capfd.readouterr() == ("", "")


def test_each_split_stack_has_what_the_code_creates_in_it_and_transformations_reach_our_resources(tmp_path):
    (tmp_path / "everywhere.py").write_text("import pulumi\npulumi.ComponentResource('my:index:Thing', 'everywhere')")
    program = """
import pulumi, everywhere
if pulumi.get_stack() == "dev.rancher":
    pulumi.ComponentResource("my:index:Thing", "once")

def retain(args):
    options = pulumi.ResourceOptions.merge(args.opts, pulumi.ResourceOptions(retain_on_delete=True))
    return pulumi.ResourceTransformationResult(args.props, options)

pulumi.runtime.register_stack_transformation(retain)
"""
    report = check(project(tmp_path, program + RUN, layout="split"), "dev")
    assert report.problems == []
    own = [(one.layer, one.name) for one in report.resources if one.stack]
    assert own == [("cluster", "everywhere"), ("rancher", "everywhere"), ("rancher", "once")]
    assert [one.retain_on_delete for one in report.resources if one.name == "rancher.rancher"] == [True]


@pytest.mark.parametrize(
    ("program", "place", "words"),
    [
        (f"{RUN}def broken(:\n", "__main__.py:3", "SyntaxError"),
        (f"import helpers.sizes\n{RUN}", "helpers/sizes.py:2", "ZeroDivisionError"),
        (f"import pulumi\npulumi.Config('mine').require('team')\n{RUN}", "__main__.py:2", "mine:team"),
        (f"import os\nos._exit(3)\n{RUN}", "__main__.py", "status 3"),
        ("from ranchstack.program import run\n", "__main__.py", "does not call run()"),
    ],
    ids=["syntax", "exception", "config", "exit", "no-run"],
)
def test_a_program_that_fails_is_a_problem_with_its_file_and_line(tmp_path, program, place, words):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers/sizes.py").write_text("\n1 / 0")
    [problem] = check(project(tmp_path, program), "dev").problems
    assert problem.setting == place and words in problem.message


@pytest.mark.parametrize(
    "line",
    ["pulumi.runtime.invoke('my:index:getZone', {}).value['name']", "pulumi.Config('mine').require_secret_int('pin')"],
    ids=["invoke", "secret"],
)
def test_a_program_that_fails_on_a_placeholder_is_not_refused(tmp_path, line):
    report = check(project(tmp_path, f"import pulumi\n{line}\n{RUN}", f"  mine:pin: {SECRET}\n"), "dev")
    assert report.problems == []
    assert "__main__.py:2" in [warning.setting for warning in report.warnings]
    assert "rancher.rancher" in [one.name for one in report.resources]


def extending(line, layer="rancher"):
    imports = "import pulumi\nfrom ranchstack.program import run\n"
    return f"{imports}async def more(layer):\n    {line}\nrun(extend={{'{layer}': more}})\n"


def test_a_functions_resources_have_its_layer_and_are_under_the_policies(tmp_path):
    options = "layer.options.merge(pulumi.ResourceOptions(provider=pulumi.ProviderResource('aws', 'mine')))"
    program = extending(f"pulumi.CustomResource('aws:ec2/instance:Instance', 'bastion', {{}}, {options})")
    report = check(project(tmp_path, program, layout="split"), "dev")
    added = {one.name: one.layer for one in report.resources if one.extends}
    assert added == dict.fromkeys(["bastion", "mine", "rancher.extension"], "rancher") and report.has_all_extensions
    assert [(one.setting, one.message.partition(":")[0]) for one in report.problems] == [("bastion", "policy imdsv2")]


@pytest.mark.parametrize(
    ("program", "place", "words"),
    [
        (extending("await layer.rancher(); 1 / 0"), "__main__.py:4", "ZeroDivisionError"),
        (extending("layer.export('kubeconfig', (await layer.rancher()).url)"), "__main__.py:4", "own outputs"),
        (extending("pass", "ranchers"), "__main__.py:5", "Did you mean rancher?"),
    ],
    ids=["exception", "export", "layer"],
)
def test_a_function_that_fails_is_a_problem_with_its_file_and_line(tmp_path, program, place, words):
    report = check(project(tmp_path, program), "dev")
    [problem] = report.problems
    assert problem.setting == place and words in problem.message and not report.has_all_extensions


@pytest.mark.parametrize(
    "line",
    [
        "pulumi.runtime.invoke('my:index:getZone', {}).value['name']",
        "layer.export('secret', (await layer.rancher()).token.apply(lambda token: token.split(':')[1]))",
        "(await (await layer.rancher()).token.future()).split(':')[1]",
    ],
    ids=["invoke", "callback", "await"],
)
def test_a_function_that_fails_on_a_placeholder_is_not_refused(tmp_path, line):
    report = check(project(tmp_path, extending(line)), "dev")
    assert report.problems == [] and any(one.setting.startswith("__main__.py") for one in report.warnings)


def test_the_stock_program_starts_no_process_whatever_its_comments(tmp_path, monkeypatch):
    monkeypatch.delattr("subprocess.run")
    assert check(project(tmp_path, f'"""Our platform."""\n# See the wiki.\n{RUN}'), "dev").problems == []


def test_a_missing_program_is_a_problem(tmp_path):
    missing = project(tmp_path, RUN)
    missing.program.unlink()
    assert [problem.setting for problem in check(missing, "dev").problems] == ["__main__.py"]
