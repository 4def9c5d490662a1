"""Generates the workflows. None of them names a layer or a cluster, so adding one leaves them as they are."""

import shlex
from io import StringIO

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from ranchstack.program.config.environment import Environment

from . import constraints, runners, setup_action
from .deploy import deploy
from .jobs import OIDC, PACKAGE, READ_MINUTES, SUMMARY, Document, job, setup_steps, workflow

_HEADER = "# Written by `ranchstack init --ci github`.\n"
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
        **{f"deploy-{environment.name}": deploy(environment) for environment in environments},
        **({"promote": _promote(sources)} if sources else {}),
    }
    return {
        constraints.FILE: _HEADER + constraints.installed_versions(),
        f"{setup_action.PATH}/action.yml": _text(setup_action.action()),
        **{f".github/workflows/ranchstack-{name}.yml": _text(document) for name, document in workflows.items()},
    }


def actionlint_settings() -> str:
    """Return the settings that let actionlint 1.7.12 accept `concurrency.queue`, which GitHub added in May 2026."""
    unknown = ['unexpected key "queue" for "concurrency" section']
    return _text({"paths": {".github/workflows/ranchstack-deploy-*.yml": {"ignore": unknown}}})


def _report(command: str, environment: Environment) -> Document:
    return {"run": f"exec ranchstack {command} {environment.name} {SUMMARY}"}


def _preview(environments: list[Environment]) -> Document:
    checks = [{"run": f"ranchstack check {environment.name}"} for environment in environments]
    # This job also runs code from forks, so it has no credentials and does not use self-hosted runners.
    check = {"runs-on": runners.STANDARD, "timeout-minutes": READ_MINUTES, "steps": [*setup_steps(PACKAGE), *checks]}
    own_branch: Document = {"if": "github.event.pull_request.head.repo.full_name == github.repository"}
    previews = {
        f"preview-{environment.name}": job(environment, [_report("preview", environment)], **own_branch, needs="check")
        for environment in environments
    }
    return workflow("Preview", {"pull_request": None}, {"check": check, **previews})


def _drift(environments: list[Environment]) -> Document:
    jobs = {
        f"drift-{environment.name}": job(environment, [_report("drift", environment)]) for environment in environments
    }
    return workflow("Drift", {"schedule": [{"cron": "17 3 * * *"}], "workflow_dispatch": None}, jobs)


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
            "permissions": {**OIDC, "contents": "write", "pull-requests": "write"},
            "if": f"inputs.to == '{name}'",
        }
        jobs[f"promote-{name}"] = job(source, [step], **more)
    choice = {"to": {"description": "The environment to promote to", "type": "choice", "options": list(sources)}}
    return workflow("Promote", {"workflow_dispatch": {"inputs": choice}}, jobs)


def _text(document: Document) -> str:
    yaml, text = YAML(), StringIO()
    yaml.width = 1000
    yaml.indent(sequence=4, offset=2)
    yaml.representer.ignore_aliases = lambda _: True
    walk_tree(document)  # scripts as blocks
    yaml.dump(document, text)
    return _HEADER + text.getvalue()
