"""Keeps a valid GitHub OIDC token in a file, with which Azure's SDKs sign in for as long as the job runs.

The token expires within minutes. An `az login` session cannot get another, so it would expire during a long job.
Run as `python -m ranchstack.automation.workflows.federated_token FILE [SECONDS]`: once, or every so many seconds.
"""

import os
import sys
import time
from pathlib import Path

import httpx

from ranchstack.components.trust import like_go

_AUDIENCE = "api://AzureADTokenExchange"


def write_token(path: Path) -> None:
    url = httpx.URL(os.environ["ACTIONS_ID_TOKEN_REQUEST_URL"]).copy_add_param("audience", _AUDIENCE)
    headers = {"Authorization": f"Bearer {os.environ['ACTIONS_ID_TOKEN_REQUEST_TOKEN']}"}
    trust = like_go(httpx.create_ssl_context())
    token = httpx.get(url, headers=headers, timeout=30, verify=trust).raise_for_status().json()["value"]
    # Renamed into place, so that no reader sees half a token.
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(token)
    draft.replace(path)


def renew_token(path: Path, interval_seconds: float) -> None:
    while True:
        time.sleep(interval_seconds)
        try:
            write_token(path)
        except httpx.HTTPError as error:  # the last token is still valid at the next attempt
            print(f"The token was not renewed: {error}", file=sys.stderr)


if __name__ == "__main__":
    if sys.argv[2:]:
        renew_token(Path(sys.argv[1]), float(sys.argv[2]))
    else:
        write_token(Path(sys.argv[1]))
