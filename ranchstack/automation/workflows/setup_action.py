"""The composite action with which every job installs its tools and signs in to the clouds."""

import sys
from typing import Any

from . import constraints

PATH = ".github/actions/ranchstack"
# The newest version on which `make e2e-engine` has passed.
_ENGINE_VERSION = "3.259.0"
_KUBELOGIN_VERSION = "v0.2.19"

_INPUTS = {
    "package": "The variable RANCHSTACK_PACKAGE",
    "package-token": "The secret RANCHSTACK_PACKAGE_TOKEN",
    "aws-role": "The variable AWS_ROLE_ARN",
    "aws-region": "The variable AWS_REGION",
    "aws-session-seconds": "How long the job may run. The role's keys cannot be renewed",
    "azure-client": "The variable AZURE_CLIENT_ID",
    "azure-tenant": "The variable AZURE_TENANT_ID",
    "kubelogin": "true, for an AKS cluster without local accounts",
}

# It takes a git URL, because ranchstack is not published on a package index.
_INSTALL = f"""\
: "${{PACKAGE:?Set the variable RANCHSTACK_PACKAGE to a git URL of ranchstack}}"
if [ -n "$PACKAGE_TOKEN" ]; then
  # The empty helper turns off the runner's own, which might store the token.
  export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=credential.helper GIT_CONFIG_VALUE_0='' GIT_CONFIG_KEY_1=credential.helper
  export GIT_CONFIG_VALUE_1='!f() {{ echo username=x-access-token; echo "password=$PACKAGE_TOKEN"; }}; f'
fi
python -m venv --clear "$RUNNER_TEMP/ranchstack"
"$RUNNER_TEMP/ranchstack/bin/python" -m pip install --constraint {constraints.FILE} "$PACKAGE"
echo "$RUNNER_TEMP/ranchstack/bin" >>"$GITHUB_PATH"
"""

# Azure's provider and kubelogin ask GitHub for tokens themselves. The Blob backend and Key Vault read this file.
_AZURE_SIGN_IN = """\
file=$RUNNER_TEMP/azure-federated-token
python -m ranchstack.automation.workflows.federated_token "$file"
nohup python -m ranchstack.automation.workflows.federated_token "$file" 60 >"$file.log" 2>&1 &
{
  echo "AZURE_FEDERATED_TOKEN_FILE=$file"
  echo "AZURE_CLIENT_ID=$CLIENT"
  echo "AZURE_TENANT_ID=$TENANT"
  echo "AAD_LOGIN_METHOD=workloadidentity"
} >>"$GITHUB_ENV"
"""


def action() -> dict[str, Any]:
    # The pinned packages were chosen for this Python.
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    steps = [
        {"uses": "actions/setup-python@v6", "with": {"python-version": python}},
        {
            "name": "Install ranchstack",
            "run": _INSTALL,
            "shell": "bash",
            "env": {"PACKAGE": "${{ inputs.package }}", "PACKAGE_TOKEN": "${{ inputs.package-token }}"},
        },
        {"uses": "pulumi/actions@v6", "with": {"pulumi-version": _ENGINE_VERSION}},
        {
            "if": "inputs.kubelogin == 'true'",
            "uses": "azure/use-kubelogin@v1",
            "with": {"kubelogin-version": _KUBELOGIN_VERSION},
        },
        {
            "if": "inputs.aws-role != ''",
            "uses": "aws-actions/configure-aws-credentials@v5",
            "with": {
                "role-to-assume": "${{ inputs.aws-role }}",
                "aws-region": "${{ inputs.aws-region || 'us-east-1' }}",
                "role-duration-seconds": "${{ inputs.aws-session-seconds }}",
            },
        },
        {
            "name": "Sign in to Azure",
            "if": "inputs.azure-client != ''",
            "run": _AZURE_SIGN_IN,
            "shell": "bash",
            "env": {"CLIENT": "${{ inputs.azure-client }}", "TENANT": "${{ inputs.azure-tenant }}"},
        },
    ]
    return {
        "name": "Set up ranchstack",
        "description": "Installs ranchstack and Pulumi, and signs in to the clouds with OIDC",
        "inputs": {name: {"description": description} for name, description in _INPUTS.items()},
        "runs": {"using": "composite", "steps": steps},
    }
