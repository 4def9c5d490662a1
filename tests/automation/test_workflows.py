"""The generated workflows. Their scripts run here, against stand-ins for GitHub's token service and its CLI."""

import json
import os
import stat
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from ruamel.yaml import YAML
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed
from typer.testing import CliRunner

from ranchstack.automation import LayerReport, Project, Result
from ranchstack.automation.workflows import federated_token
from ranchstack.automation.workflows.files import github_files
from ranchstack.cli.app import app
from ranchstack.program.stacks import StackId
from tests.support.settings import changed, example, sample, write_project

# After a timeout, Pulumi may take this long to finish the steps under way.
GRACE_SECONDS = 600


class Repository:
    def __init__(self, folder):
        self.folder = folder
        entra = {"entra": {"localAccounts": False}}
        environments = {"dev": sample(), "staging": sample("staging"), "prod": sample("prod", cluster=entra)}
        write_project(folder, **environments, **{"on-aws": example("rke2")})
        self.init = CliRunner().invoke(app, ["init", str(folder), "--ci", "github"], catch_exceptions=False)
        self.setup = self.read("actions/ranchstack/action.yml")["runs"]["steps"]

    def read(self, path):
        return YAML(typ="safe").load(self.folder / ".github" / path)

    def workflow(self, name):
        return self.read(f"workflows/ranchstack-{name}.yml")

    def jobs_with_credentials(self):
        names = (path.name for path in self.folder.glob(".github/workflows/*"))
        jobs = (job for name in names for job in self.read(f"workflows/{name}")["jobs"].values())
        return [job for job in jobs if "environment" in job]

    def setup_step(self, words):
        [step] = [step for step in self.setup if words in step.get("uses", step.get("name"))]
        return step


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("repository"))


def inputs_of(job, action):
    return next(step["with"] for step in job["steps"] if action in step.get("uses", ""))


def setup_inputs(job):
    return inputs_of(job, "./.github/")


def bash(script, folder, **variables):
    """Run a step as GitHub does, with the programs in `folder`/bin first on the PATH."""
    path = os.pathsep.join([str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    environ = {"PATH": path, "HOME": str(folder), "RUNNER_TEMP": str(folder), **variables}
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=environ, capture_output=True, text=True, timeout=120)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_aws_credentials_last_as_long_as_the_job_and_the_job_outlasts_its_timeouts(repository):
    duration = repository.setup_step("configure-aws-credentials")["with"]["role-duration-seconds"]
    assert duration == "${{ inputs.aws-session-seconds }}"
    for job in repository.jobs_with_credentials():
        assert setup_inputs(job)["aws-session-seconds"] == job["timeout-minutes"] * 60 > 2 * 3600 + GRACE_SECONDS


def test_a_long_rollout_is_stopped_before_github_would_kill_its_job(repository, tmp_path):
    deploy = repository.workflow("deploy-prod")
    job = deploy["jobs"]["apply"]
    program(tmp_path / "bin/timeout", 'echo "$@"')
    *options, limit = bash(job["steps"][-1]["run"], tmp_path).stdout.partition(" ranchstack up ")[0].split()
    seconds, setup = int(limit.removesuffix("m")) * 60, sum(step.get("timeout-minutes", 0) for step in job["steps"])
    assert "--foreground" in options, "or the engine's providers get the signal too"
    assert 0 < setup * 60 < job["timeout-minutes"] * 60 - seconds - GRACE_SECONDS and job["timeout-minutes"] <= 360
    assert max(map(int, deploy["on"]["workflow_dispatch"]["inputs"]["timeout"]["options"])) < seconds


@pytest.mark.parametrize("layout", ["single", "split"])
def test_adding_clusters_and_flux_changes_no_file(tmp_path, layout):
    flux = next(iter(sample()["gitops"].values()))
    stages = [
        {"downstream": None, "gitops": None},
        {"downstream": {"east": {}}, "gitops": None},
        {"downstream": {"east": {}}, "gitops": {"east": flux}},
        {"downstream": {"east": {}, "west": {"wave": 2}}, "gitops": {"east": flux, "west": flux, "local": flux}},
    ]
    written = []
    for stage in stages:
        write_project(tmp_path, dev=changed(sample(downstream=None, gitops=None), layout=layout, **stage))
        environment = Project(tmp_path).load("dev")
        assert environment.settings.downstream.keys() == (stage["downstream"] or {}).keys()
        written.append(github_files([environment]))
    assert written[1:] == [written[0]] * 3


def test_the_approval_gates_only_the_job_that_applies_the_saved_plan_of_the_same_commit(repository):
    jobs = repository.workflow("deploy-prod")["jobs"]
    assert {name: job["environment"] for name, job in jobs.items()} == {"plan": "prod-preview", "apply": "prod"}
    plan, apply = jobs.values()
    assert (apply["needs"], apply["if"]) == ("plan", "needs.plan.outputs.work == 'true'")
    assert inputs_of(plan, "checkout") == {"ref": "refs/heads/main"}
    assert inputs_of(apply, "checkout") == {"ref": "${{ needs.plan.outputs.commit }}"}
    saved, fetched = inputs_of(plan, "upload-artifact"), inputs_of(apply, "download-artifact")
    # After "Re-run failed jobs" the plan is that of an earlier attempt.
    assert fetched["name"].replace("${{ needs.plan.outputs.attempt }}", plan["outputs"]["attempt"]) == saved["name"]
    assert saved["retention-days"] >= 30


class DeployRun:
    """A checkout in which the scripts of a deploy workflow run, with a `ranchstack` that notes its arguments."""

    def __init__(self, repository, folder):
        self.folder, self.jobs = folder, repository.workflow("deploy-dev")["jobs"]
        self.preview_ends('touch "$4"')
        bash("git init -q --bare origin.git; git init -q -b main; git remote add origin origin.git", folder)
        self.commit = self.push()

    def preview_ends(self, script):
        noted = 'printf "%s\\n" "$@" >"$HOME/$1"; echo "$REPORT"'
        program(self.folder / "bin/ranchstack", f'{noted}; [ "$1" = up ] || {{ {script}; }}')

    def push(self):
        commit = "git -c user.name=a -c user.email=a@example.com commit -qm next --allow-empty"
        return bash(f"{commit}; git push -q origin main; git rev-parse HEAD", self.folder).stdout.strip()

    def run(self, job, layers=(), **inputs):
        """Run each of the job's scripts until one fails, and return the last one's result."""
        files = {"GITHUB_OUTPUT": str(self.folder / "output"), "GITHUB_STEP_SUMMARY": str(self.folder / "summary")}
        for step in (step for step in self.jobs[job]["steps"] if "run" in step):
            given = {name: inputs.get(name, "") for name in step.get("env", {})}
            done = bash(step["run"], self.folder, REPORT=json.dumps({"layers": layers}), **files, **given)
            if done.returncode and not step.get("continue-on-error"):
                break
        return done

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def option(self, command, name):
        words = self.lines(command)
        return words[words.index(name) + 1] if name in words else None


@pytest.fixture
def deploy_run(repository, tmp_path):
    return DeployRun(repository, tmp_path)


@pytest.mark.parametrize(("wave", "shown"), [("", "all"), ("2", "up to 2")])
def test_the_reviewer_sees_the_inputs_with_which_the_whole_plan_is_applied(deploy_run, wave, shown):
    allow = "a.b, $(c) *"
    for job in ("plan", "apply"):
        assert deploy_run.run(job, ALLOW=allow, WAVE=wave, TIMEOUT="7200").returncode == 0
    summary = [line.split(maxsplit=1)[1] for line in deploy_run.lines("summary")]
    assert summary == [deploy_run.commit, allow, shown]
    assert f"commit={deploy_run.commit}" in deploy_run.lines("output")
    assert deploy_run.option("preview", "--save-plan") == deploy_run.option("up", "--plan") is not None
    assert [deploy_run.option("up", name) for name in ("--wave", "--timeout")] == [wave or None, "7200"]
    for command in ("preview", "up"):
        assert [deploy_run.option(command, name) for name in ("--allow", "--layer")] == [allow, None]


@pytest.mark.parametrize("wave", ["first", "0"])
def test_a_wave_that_up_would_refuse_is_refused_before_anyone_reviews(deploy_run, wave):
    done = deploy_run.run("plan", WAVE=wave)
    assert (done.returncode, "whole number" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("result", "attempts", "work"),
    [("unchanged", 0, "false"), ("unchanged", 1, "true"), ("succeeded", 0, "true"), ("waiting", 0, "true")],
)
def test_no_approval_is_asked_for_when_every_stack_is_skipped(deploy_run, result, attempts, work):
    skipped = LayerReport(StackId("dev", "backups"), Result.UNCHANGED)
    other = LayerReport(StackId("dev", "rancher"), Result(result), attempts=attempts)
    deploy_run.run("plan", [skipped.to_json(), other.to_json()])
    assert f"work={work}" in deploy_run.lines("output")


@pytest.mark.parametrize(("ending", "status"), [('touch "$4"; exit 1', 0), ("exit 1", 1), ("exit 2", 1)])
def test_a_failed_preview_ends_the_run_unless_it_saved_a_plan_for_the_other_clusters(deploy_run, ending, status):
    deploy_run.preview_ends(ending)
    assert deploy_run.run("plan", [{"result": "failed", "attempts": 1}]).returncode == status
    assert ("work=true" in deploy_run.lines("output")) == (status == 0)


def test_a_failed_job_is_not_run_again_with_the_plan_of_an_older_commit(deploy_run):
    deploy_run.push()
    bash(f"git checkout -q {deploy_run.commit}", deploy_run.folder)
    done = deploy_run.run("apply")
    assert (done.returncode, "Re-run all jobs" in done.stdout) == (1, True)
    assert not (deploy_run.folder / "up").exists()


@pytest.fixture
def token_service():
    """Simulate GitHub's token service, with a new token each time. The second request fails."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.headers["Authorization"], parse_qs(urlsplit(self.path).query)))
            self.send_response(503 if len(requests) == 2 else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"value": f"token-{len(requests)}"}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/idtoken?api-version=2.0"
        yield requests, {"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "of-the-job"}
        server.shutdown()


def test_the_azure_sign_in_leaves_a_private_token_file_and_a_process_that_renews_it(
    repository, token_service, tmp_path
):
    requests, variables = token_service
    script = repository.setup_step("Sign in to Azure")["run"] + "echo $!"
    done = bash(script, tmp_path, GITHUB_ENV=str(tmp_path / "env"), CLIENT="client", TENANT="tenant", **variables)
    renewer = psutil.Process(int(done.stdout))
    # It is a copy of the shell at first.
    command = Retrying(
        retry=retry_if_result(lambda words: "-m" not in words), stop=stop_after_delay(60), wait=wait_fixed(0.05)
    )(renewer.cmdline)
    renewer.kill()
    exported = dict(line.split("=") for line in (tmp_path / "env").read_text().splitlines())
    file = Path(exported.pop("AZURE_FEDERATED_TOKEN_FILE"))
    assert exported == {
        "AZURE_CLIENT_ID": "client",
        "AZURE_TENANT_ID": "tenant",
        "AAD_LOGIN_METHOD": "workloadidentity",
    }
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("token-1", 0o600)
    assert requests == [("Bearer of-the-job", {"api-version": ["2.0"], "audience": ["api://AzureADTokenExchange"]})]
    assert command[-2:] == [str(file), "60"]


def test_the_token_is_renewed_after_a_failed_request(token_service, tmp_path, monkeypatch):
    for name, value in token_service[1].items():
        monkeypatch.setenv(name, value)
    file, seen = tmp_path / "token", []

    def sleep(_):
        seen.append(file.read_text())
        if len(seen) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(federated_token.time, "sleep", sleep)
    federated_token.write_token(file)
    with pytest.raises(KeyboardInterrupt):
        federated_token.renew_token(file, 60)
    assert seen == ["token-1", "token-1", "token-3"]


def test_every_package_and_the_engine_are_pinned(repository):
    lines = (repository.folder / "ranchstack-constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for name in ("pulumi", "pulumi-aws", "pulumi-azure", "pulumi-rancher2", "pydantic-core", "botocore"):
        assert pins[name] == version(name)
    assert not pins.keys() & {"ranchstack", "moto", "pytest"}
    assert repository.setup_step("pulumi/actions")["with"]["pulumi-version"].count(".") == 2


def test_pip_gets_the_pins_and_git_gets_the_token_of_a_private_repository(repository, tmp_path):
    program(tmp_path / "bin/python", "")
    pip = 'echo "$@"; printf "protocol=https\\nhost=git.example.com\\n\\n" | git credential fill'
    program(tmp_path / "ranchstack/bin/python", pip)
    variables = {"PACKAGE": "git+https://git.example.com/ranchstack", "GITHUB_PATH": str(tmp_path / "path")}
    done = bash(repository.setup_step("Install ranchstack")["run"], tmp_path, PACKAGE_TOKEN="a $ecret", **variables)
    assert f"--constraint ranchstack-constraints.txt {variables['PACKAGE']}\n" in done.stdout
    assert "password=a $ecret\n" in done.stdout


def test_an_environment_behind_an_allow_list_stops_at_once_without_its_own_runner(repository, tmp_path):
    warnings = " ".join(repository.init.stderr.split())
    assert "cluster.authorizedIpRanges" in warnings and "RANCHSTACK_RUNNER_PROD" in warnings
    assert "cluster.api.allowedCidrs" in warnings and "RANCHSTACK_RUNNER_ON_AWS" in warnings
    assert "RANCHSTACK_RUNNER_DEV" not in warnings
    label = "vars.RANCHSTACK_RUNNER_PROD || vars.RANCHSTACK_RUNNER"
    jobs = [job for job in repository.jobs_with_credentials() if job["environment"].startswith("prod")]
    assert len(jobs) == 4
    for job in jobs:
        assert job["runs-on"] == f"${{{{ {label} || 'ubuntu-latest' }}}}"
        assert job["steps"][0]["if"] == f"${{{{ !({label}) }}}}"
    stopped = bash(jobs[0]["steps"][0]["run"], tmp_path)
    assert (stopped.returncode, stopped.stdout.startswith("::error::cluster.authorizedIpRanges")) == (1, True)
    assert "uses" in repository.workflow("deploy-dev")["jobs"]["plan"]["steps"][0]


def test_code_from_a_fork_does_not_run_on_self_hosted_runners(repository):
    assert repository.workflow("preview")["jobs"]["check"]["runs-on"] == "ubuntu-latest"


def test_kubelogin_is_installed_where_the_cluster_has_no_local_accounts(repository):
    wanted = {job["environment"] for job in repository.jobs_with_credentials() if setup_inputs(job).get("kubelogin")}
    assert wanted == {"prod", "prod-preview"}
    assert repository.setup_step("use-kubelogin")["if"] == "inputs.kubelogin == 'true'"


def test_only_main_is_deployed_and_no_waiting_run_is_cancelled(repository):
    deploy = repository.workflow("deploy-prod")
    assert deploy["concurrency"] == {"group": "ranchstack-prod", "cancel-in-progress": False, "queue": "max"}
    assert {job.get("if") for job in deploy["jobs"].values() if "needs" not in job} == {
        "github.ref == 'refs/heads/main'"
    }


@pytest.mark.parametrize(("gh_status", "branches"), [(0, ["promote/prod-7"]), (1, [])])
def test_a_promotion_leaves_a_branch_only_with_its_pull_request(repository, tmp_path, gh_status, branches):
    program(tmp_path / "bin/ranchstack", "echo promoted >Pulumi.prod.yaml")
    program(tmp_path / "bin/gh", f"exit {gh_status}")
    checkout = """git init -q --bare origin.git; git init -q work; cd work; git remote add origin ../origin.git
        touch Pulumi.prod.yaml; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first
    """
    script = repository.workflow("promote")["jobs"]["promote-prod"]["steps"][-1]["run"]
    done = bash(checkout + script, tmp_path, GITHUB_RUN_ID="7")
    assert (done.returncode, "PROMOTION_TOKEN" in done.stdout) == (gh_status, bool(gh_status))
    assert bash("git -C origin.git branch --format='%(refname:short)'", tmp_path).stdout.split() == branches
