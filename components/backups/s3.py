"""Creates boto3's S3 client for one given key and endpoint, with nothing taken from the shell's AWS configuration.

The client comes from botocore, as boto3's does. The boto3 package on top would only add to the time of every `up`.
"""

import io
import os
import ssl
import threading
from functools import cache, partial
from typing import Any

import botocore.session
import httpx
import urllib3
from botocore.awsrequest import AWSPreparedRequest, AWSRequest, AWSResponse
from botocore.config import Config

from ..trust import like_go

_TIMEOUT_SECONDS = 10
_MOST_REDIRECTS = 10
_CONFIG = Config(
    signature_version="s3v4",
    # Every S3-compatible store accepts the bucket in the path, and many reject botocore's optional checksums.
    # The second option has no effect with an endpoint. Left unset, it would be read from the shell.
    s3={"addressing_style": "path", "us_east_1_regional_endpoint": "regional"},
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
    retries={"mode": "standard", "total_max_attempts": 3},
)
_SESSION_LOCK = threading.Lock()  # clients are thread-safe, and a session is not


def create_client(*, endpoint: str, region: str, access_key: str, secret_key: str, session_token: str, ca: str) -> Any:
    """Return a client that raises httpx's errors, and does not retry, if the endpoint cannot be reached."""
    with _SESSION_LOCK:
        client = _session().create_client(
            "s3",
            region_name="us-east-1",  # botocore accepts only a DNS label here, and a store's region may be any word
            endpoint_url=f"https://{endpoint}",
            aws_access_key_id=access_key,
            aws_secret_access_key=secret_key,
            aws_session_token=session_token or None,
            config=_CONFIG,
        )
        client.meta.events.register("before-sign.s3", partial(_set_signing_region, region))
        client.meta.events.register("before-send.s3", partial(_send, _trust(ca, ssl.get_default_verify_paths())))
    return client


def preload() -> None:
    """Load S3's service model now. The first client takes ten times as long to create as each later one."""
    create_client(endpoint="s3.invalid", region="none", access_key="", secret_key="", session_token="", ca="")


@cache
def _session() -> Any:
    """Return a session whose every option has its default, whatever the variables and files of the shell say."""
    options = botocore.session.Session.SESSION_VARIABLES
    defaults = {name: (None, None, default, convert) for name, (_, _, default, convert) in options.items()}
    no_files = dict.fromkeys(("config_file", "credentials_file"), (None, None, os.devnull, None))
    return botocore.session.Session(session_vars=defaults | no_files)


@cache
def _trust(ca: str, _system_cas: ssl.DefaultVerifyPaths) -> ssl.SSLContext:
    """Return one context for all clients that trust the same CAs, because the system's are slow to load."""
    context = like_go(ssl.create_default_context())
    if ca:
        context.load_verify_locations(cadata=ca)
    return context


def _set_signing_region(region: str, request: AWSRequest, **_: Any) -> None:
    request.context.setdefault("signing", {})["region"] = region


def _send(trust: ssl.SSLContext, request: AWSPreparedRequest, **_: Any) -> AWSResponse:
    """Send a signed request with httpx.

    botocore's transport takes no TLS context, so it could not trust an intermediate CA as the nodes do.
    A read follows redirects with its signature, but never to plain HTTP.
    """
    url, headers = httpx.URL(request.url), dict(request.headers)
    for _attempt in range(1 + _MOST_REDIRECTS):
        response = httpx.request(
            request.method, url, headers=headers, content=request.body, timeout=_TIMEOUT_SECONDS, verify=trust
        )
        redirect = response.next_request
        if not (redirect and request.method in ("GET", "HEAD") and redirect.url.scheme == "https"):
            break
        url = redirect.url
    body = urllib3.HTTPResponse(io.BytesIO(response.content), status=response.status_code, preload_content=False)
    return AWSResponse(request.url, response.status_code, response.headers, body)
