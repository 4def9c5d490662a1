"""Generates the workflows and their jobs."""

import shlex
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from ranchstack.program.config.environment import Environment
from ranchstack.program.layers.cluster import cluster_kind
from ranchstack.program.stacks import stacks_of, upstream_of

from . import constraints, runners, setup_action

Document = dict[str, Any]

_HEADER = "# Written by `ranchstack init --ci github`.\n"
_OIDC = {"contents": "read", "id-token": "write"}
_SUMMARY = '--markdown "$GITHUB_STEP_SUMMARY"'
# A job's timeout is longer than two of ranchstack's (a preview and an update, or the two previews of `drift`), so that
# ranchstack stops a slow run itself and leaves no lock. 360 is the most that GitHub's own runners allow.
_READ_MINUTES, _DEPLOY_MINUTES = 150, 360
_TIMEOUTS_SECONDS = ["3600", "5400", "7200"]
# What a job passes on from its GitHub environment. Azure's provider asks GitHub for a token by itself.
_VARIABLES = {
    "PULUMI_BACKEND_URL": "${{ vars.PULUMI_BACKEND_URL }}",
    "PULUMI_ACCESS_TOKEN": "${{ secrets.PULUMI_ACCESS_TOKEN }}",
    "PULUMI_CONFIG_PASSPHRASE": "${{ secrets.PULUMI_CONFIG_PASSPHRASE }}",
    "ARM_USE_OIDC": "true",
    "ARM_CLIENT_ID": "${{ vars.AZURE_CLIENT_ID }}",
    "ARM_TENANT_ID": "${{ vars.AZURE_TENANT_ID }}",
    "ARM_SUBSCRIPTION_ID": "${{ vars.AZURE_SUBSCRIPTION_ID }}",
}
_PACKAGE = {"package": "${{ vars.RANCHSTACK_PACKAGE }}", "package-token": "${{ secrets.RANCHSTACK_PACKAGE_TOKEN }}"}
_CLOUDS = {
    "aws-role": "${{ vars.AWS_ROLE_ARN }}",
    "aws-region": "${{ vars.AWS_REGION }}",
    "azure-client": "${{ vars.AZURE_CLIENT_ID }}",
    "azure-tenant": "${{ vars.AZURE_TENANT_ID }}",
}
_NO_PULL_REQUEST = (
    'The pull request could not be opened. Set the secret PROMOTION_TOKEN, or turn on "Allow GitHub Actions to create '
    'and approve pull requests" in the settings of the repository.'
)


def github_files(environments: list[Environment]) -> dict[str, str]:
    """Return each file by its path from the project folder, which must be the repository's root."""
    by_name = {environment.name: environment for environment in environments}
    sources = {
        name: by_name[source] for name, target in by_name.items() if (source := target.settings.promote_from) in by_name
    }
    workflows = {
        "preview": _preview(environments),
        "drift": _drift(environments),
        **{f"deploy-{environment.name}": _deploy(environment) for environment in environments},
        **({"promote": _promote(sources)} if sources else {}),
    }
    return {
        constraints.FILE: _HEADER + constraints.installed_versions(),
        f"{setup_action.PATH}/action.yml": _text(setup_action.action()),
        **{f".github/workflows/ranchstack-{name}.yml": _text(workflow) for name, workflow in workflows.items()},
    }


def actionlint_settings() -> str:
    """Return the settings that let actionlint 1.7.12 accept `concurrency.queue`, which GitHub added in May 2026."""
    unknown = ['unexpected key "queue" for "concurrency" section']
    return _text({"paths": {".github/workflows/ranchstack-deploy-*.yml": {"ignore": unknown}}})


def _setup_steps(inputs: Document) -> list[Document]:
    return [{"uses": "actions/checkout@v5"}, {"uses": f"./{setup_action.PATH}", "with": inputs}]


def _job(environment: Environment, step: Document, *, deploys: bool = False, **more: Any) -> Document:
    """Return a job that has the environment's credentials, and a runner that can reach it."""
    minutes, label = _DEPLOY_MINUTES if deploys else _READ_MINUTES, runners.chosen_label(environment)
    inputs: Document = {**_PACKAGE, **_CLOUDS, "aws-session-seconds": minutes * 60}
    if (kind := cluster_kind(environment.settings)) and kind.needs_kubelogin:
        inputs["kubelogin"] = True
    steps = [*_setup_steps(inputs), step]
    if problem := runners.unreachable(environment):
        # Otherwise `up` would create the cluster, and then time out waiting for it.
        stop = f"echo {shlex.quote(f'::error::{problem}')}\nexit 1\n"
        steps.insert(0, {"name": "Require a runner that can reach it", "if": f"${{{{ !({label}) }}}}", "run": stop})
    return {
        "runs-on": f"${{{{ {label} || '{runners.STANDARD}' }}}}",
        "timeout-minutes": minutes,
        "environment": environment.name if deploys else f"{environment.name}-preview",
        "permissions": _OIDC,
        "env": _VARIABLES,
        **more,
        "steps": steps,
    }


def _workflow(name: str, on: Document, jobs: Document, **more: Any) -> Document:
    return {"name": name, "on": on, "permissions": {"contents": "read"}, **more, "jobs": jobs}


def _report(command: str, environment: Environment) -> Document:
    return {"run": f"exec ranchstack {command} {environment.name} {_SUMMARY}"}


def _preview(environments: list[Environment]) -> Document:
    checks = [{"run": f"ranchstack check {environment.name}"} for environment in environments]
    # This job also runs code from forks, so it has no credentials and does not use self-hosted runners.
    check = {"runs-on": runners.STANDARD, "timeout-minutes": _READ_MINUTES, "steps": [*_setup_steps(_PACKAGE), *checks]}
    own_branch: Document = {"if": "github.event.pull_request.head.repo.full_name == github.repository"}
    previews = {
        f"preview-{environment.name}": _job(environment, _report("preview", environment), **own_branch, needs="check")
        for environment in environments
    }
    return _workflow("Preview", {"pull_request": None}, {"check": check, **previews})


def _deploy(environment: Environment) -> Document:
    name, settings, jobs = environment.name, environment.settings, {}
    for layer in dict.fromkeys(stack.layer for stack in stacks_of(name, settings)):
        stacks = [stack for stack in stacks_of(name, settings) if stack.layer == layer]
        needs = list(dict.fromkeys(needed.layer for stack in stacks for needed in upstream_of(stack, settings)))
        chosen = f"--layer {layer} " if layer else ""
        # exec, so that the signal of a cancelled job reaches ranchstack and not a shell.
        step = {
            "run": f'exec ranchstack up {name} --yes {chosen}--allow "$ALLOW" --timeout "$TIMEOUT" {_SUMMARY}',
            "env": {"ALLOW": "${{ inputs.allow }}", "TIMEOUT": f"${{{{ inputs.timeout || {_TIMEOUTS_SECONDS[0]} }}}}"},
        }
        # A manual run can be started from any branch.
        order: Document = {"needs": needs} if needs else {"if": "github.ref == 'refs/heads/main'"}
        jobs[layer or "all"] = _job(environment, step, deploys=True, **order)
    inputs = {
        "allow": {"description": "Consent, as a refusal names it. Separate several with commas.", "type": "string"},
        "timeout": {
            "description": "Each layer's deadline, in seconds",
            "type": "choice",
            "options": _TIMEOUTS_SECONDS,
        },
    }
    on = {"push": {"branches": ["main"]}, "workflow_dispatch": {"inputs": inputs}}
    # Without a queue only one run waits, and a push would cancel a waiting manual run and its `--allow` input.
    concurrency = {"group": f"ranchstack-{name}", "cancel-in-progress": False, "queue": "max"}
    return _workflow(f"Deploy {name}", on, jobs, concurrency=concurrency)


def _drift(environments: list[Environment]) -> Document:
    jobs = {
        f"drift-{environment.name}": _job(environment, _report("drift", environment)) for environment in environments
    }
    return _workflow("Drift", {"schedule": [{"cron": "17 3 * * *"}], "workflow_dispatch": None}, jobs)


def _promote(sources: dict[str, Environment]) -> Document:
    """Return the promotion workflow. `sources` maps each target's name to the environment it is promoted from."""
    jobs = {}
    for name, source in sources.items():
        title = f"Promote {source.name} to {name}"
        script = f"""set -o pipefail
{{ echo '````diff'; ranchstack promote {source.name} {name}; echo '````'; }} | tee "$RUNNER_TEMP/promotion.md"
git diff --quiet && exit 0
branch=promote/{name}-$GITHUB_RUN_ID
git switch --create "$branch"
git -c user.name=ranchstack -c user.email=ranchstack@example.invalid commit --all --message '{title}'
git push --set-upstream origin HEAD
if ! gh pr create --title '{title}' --body-file "$RUNNER_TEMP/promotion.md"; then
  echo {shlex.quote(f"::error::{_NO_PULL_REQUEST}")}
  git push origin --delete "$branch"
  exit 1
fi
"""
        step = {"run": script, "env": {"GH_TOKEN": "${{ secrets.PROMOTION_TOKEN || github.token }}"}}
        more: Document = {
            "permissions": {**_OIDC, "contents": "write", "pull-requests": "write"},
            "if": f"inputs.to == '{name}'",
        }
        jobs[f"promote-{name}"] = _job(source, step, **more)
    choice = {"to": {"description": "The environment to promote to", "type": "choice", "options": list(sources)}}
    return _workflow("Promote", {"workflow_dispatch": {"inputs": choice}}, jobs)


def _text(document: Document) -> str:
    yaml, text = YAML(), StringIO()
    yaml.width = 1000
    yaml.indent(sequence=4, offset=2)
    yaml.representer.ignore_aliases = lambda _: True
    walk_tree(document)  # scripts as blocks
    yaml.dump(document, text)
    return _HEADER + text.getvalue()
