"""What the workflows' jobs share: a runner, the tools and an environment's credentials."""

import shlex
from typing import Any

from ranchstack.program.config.environment import Environment
from ranchstack.program.layers.cluster import cluster_kind

from . import runners, setup_action

Document = dict[str, Any]

OIDC = {"contents": "read", "id-token": "write"}
SUMMARY = '--markdown "$GITHUB_STEP_SUMMARY"'
# 360 is the most that GitHub's own runners allow.
READ_MINUTES, DEPLOY_MINUTES, SETUP_MINUTES = 150, 360, 15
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
PACKAGE = {"package": "${{ vars.RANCHSTACK_PACKAGE }}", "package-token": "${{ secrets.RANCHSTACK_PACKAGE_TOKEN }}"}
_CLOUDS = {
    "aws-role": "${{ vars.AWS_ROLE_ARN }}",
    "aws-region": "${{ vars.AWS_REGION }}",
    "azure-client": "${{ vars.AZURE_CLIENT_ID }}",
    "azure-tenant": "${{ vars.AZURE_TENANT_ID }}",
}


def workflow(name: str, on: Document, jobs: Document, **more: Any) -> Document:
    return {"name": name, "on": on, "permissions": {"contents": "read"}, **more, "jobs": jobs}


def setup_steps(inputs: Document, ref: str | None = None) -> list[Document]:
    """Return the steps that check out `ref`, by default the commit that started the run, and install the tools."""
    return [
        {"uses": "actions/checkout@v5", **({"with": {"ref": ref}} if ref else {})},
        {"uses": f"./{setup_action.PATH}", "timeout-minutes": SETUP_MINUTES, "with": inputs},
    ]


def job(
    environment: Environment, steps: list[Document], *, deploys: bool = False, ref: str | None = None, **more: Any
) -> Document:
    """Return a job with a runner that can reach the environment, and credentials that only read unless it `deploys`."""
    minutes, label = DEPLOY_MINUTES if deploys else READ_MINUTES, runners.chosen_label(environment)
    inputs: Document = {**PACKAGE, **_CLOUDS, "aws-session-seconds": minutes * 60}
    if (kind := cluster_kind(environment.settings)) and kind.needs_kubelogin:
        inputs["kubelogin"] = True
    steps = [*setup_steps(inputs, ref), *steps]
    if problem := runners.unreachable(environment):
        # Otherwise `up` would create the cluster, and then time out waiting for it.
        stop = f"echo {shlex.quote(f'::error::{problem}')}\nexit 1\n"
        steps.insert(0, {"name": "Require a runner that can reach it", "if": f"${{{{ !({label}) }}}}", "run": stop})
    return {
        "runs-on": f"${{{{ {label} || '{runners.STANDARD}' }}}}",
        "timeout-minutes": minutes,
        "environment": environment.name if deploys else f"{environment.name}-preview",
        "permissions": OIDC,
        "env": _VARIABLES,
        **more,
        "steps": steps,
    }
