"""Creates boto3's S3 client for a given endpoint, with nothing taken from the shell's AWS configuration.

The client comes from botocore, as boto3's does. The boto3 package on top would only add to the time of every `up`.
"""

import io
import os
import ssl
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import botocore.session
import urllib3
from botocore.awsrequest import AWSPreparedRequest, AWSRequest, AWSResponse
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.loaders import Loader

from ..connections import connection_pool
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


class _S3Loader(Loader):  # type: ignore[misc]  # botocore has no types
    """Loads botocore's model of S3. Listing the models of 400 other services would take a third of the time."""

    def list_available_services(self, type_name: str) -> list[str]:
        return ["s3"]


def client_for(endpoint: str, ca: str, check_response: Callable[..., None]) -> Any:
    """Return a client that raises urllib3's errors, and does not retry, if the endpoint cannot be reached.

    Each call to it takes `Signer=signer(...)`. Keys share a client, because creating one takes longer than a request.
    """
    with _SESSION_LOCK:
        return _client(endpoint, _trust(ca, ssl.get_default_verify_paths()), check_response)


def signer(*, region: str, access_key: str, secret_key: str, session_token: str) -> dict[str, Any]:
    return {"region": region, "request_credentials": Credentials(access_key, secret_key, session_token or None)}


def preload() -> None:
    """Load S3's service model now. The first client takes ten times as long to create as each later one."""
    client_for("s3.invalid", "", lambda **_: None)


@cache
def _client(endpoint: str, trust: ssl.SSLContext, check_response: Callable[..., None]) -> Any:
    client = _session().create_client(
        "s3",
        region_name="us-east-1",  # botocore accepts only a DNS label here, and a store's region may be any word
        endpoint_url=f"https://{endpoint}",
        aws_access_key_id="",  # or it would look for the shell's
        aws_secret_access_key="",
        config=_CONFIG,
    )
    client.meta.events.register("provide-client-params.s3", _take_signer)
    client.meta.events.register("before-sign.s3", _use_signer)
    client.meta.events.register("before-send.s3", partial(_send, trust))
    client.meta.events.register_first("needs-retry.s3", partial(check_response, endpoint=endpoint))
    return client


@cache
def _session() -> Any:
    """Return a session whose every option has its default, whatever the variables and files of the shell say."""
    options = botocore.session.Session.SESSION_VARIABLES
    defaults = {name: (None, None, default, convert) for name, (_, _, default, convert) in options.items()}
    no_files = dict.fromkeys(("config_file", "credentials_file"), (None, None, os.devnull, None))
    session = botocore.session.Session(session_vars=defaults | no_files)
    session.register_component("data_loader", _S3Loader([Loader.BUILTIN_DATA_PATH], include_default_search_paths=False))
    return session


@cache
def _trust(ca: str, _system_cas: ssl.DefaultVerifyPaths) -> ssl.SSLContext:
    """Return one context for all clients that trust the same CAs, because the system's are slow to load."""
    context = like_go(ssl.create_default_context())
    if ca:
        context.load_verify_locations(cadata=ca)
    return context


def _take_signer(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context["signer"] = params.pop("Signer")


def _use_signer(request: AWSRequest, **_: Any) -> None:
    request.context.setdefault("signing", {}).update(request.context["signer"])


def _send(trust: ssl.SSLContext, request: AWSPreparedRequest, **_: Any) -> AWSResponse:
    """Send a signed request with urllib3.

    botocore's transport takes no TLS context, so it could not trust an intermediate CA as the nodes do.
    A read follows redirects with its signature, but never to plain HTTP.
    """
    url, method, headers = request.url, request.method, dict(request.headers)
    content = request.body.read() if isinstance(request.body, io.IOBase) else request.body
    for _attempt in range(1 + _MOST_REDIRECTS):
        with connection_pool(urlsplit(url).hostname, trust) as pool:
            response = pool.request(method, url, headers=headers, body=content, retries=False, timeout=_TIMEOUT_SECONDS)
        location = response.get_redirect_location()
        if not (location and method in ("GET", "HEAD") and (url := urljoin(url, location)).startswith("https://")):
            break
    body = urllib3.HTTPResponse(io.BytesIO(response.data), status=response.status, preload_content=False)
    return AWSResponse(request.url, response.status, response.headers, body)
