"""The few S3 requests that checks make, with one given key. Plain ones, which every S3-compatible service takes."""

import re
import ssl
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from functools import cached_property
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from ..errors import NotReady, Refused
from ..trust import like_go

_TIMEOUT_SECONDS = 10
_USER_METADATA = "x-amz-meta-"


class Denied(Exception):
    """The service answered, and said no. The message is its error code."""


class _Busy(NotReady):
    """S3 expects its clients to try again after a status of 500 or more."""


@dataclass(frozen=True)
class StoredObject:
    name: str
    """Within its folder."""
    size: int
    written: datetime


@dataclass(frozen=True, kw_only=True, repr=False)
class BucketClient:
    """Its calls block. They raise `Denied` over what the service refuses, and `NotReady` if it does not answer."""

    endpoint: str
    region: str
    bucket: str
    access_key: str
    secret_key: str
    session_token: str = ""
    ca: str = ""

    def objects(self, folder: str) -> Iterator[StoredObject]:
        """Those directly in `folder`."""
        prefix = f"{folder}/"
        for page in self._pages(prefix):
            for entry in page.iterfind("{*}Contents"):
                key, size, written = (entry.findtext(f"{{*}}{field}", "") for field in ("Key", "Size", "LastModified"))
                yield StoredObject(key.removeprefix(prefix), int(size), datetime.fromisoformat(written))

    def snapshots(self, folder: str) -> list[StoredObject]:
        """Newest first. RKE2's `.metadata` is a folder further down, and the key check's object is empty."""
        found = (one for one in self.objects(folder) if one.size and not one.name.startswith("."))
        return sorted(found, key=lambda one: (one.written, one.name), reverse=True)

    def folders(self, prefix: str) -> list[str]:
        """Those directly under `prefix`, which is empty or ends in a slash."""
        found = (entry for page in self._pages(prefix) for entry in page.iterfind("{*}CommonPrefixes/{*}Prefix"))
        return [str(entry.text).removeprefix(prefix).removesuffix("/") for entry in found]

    def _pages(self, prefix: str) -> Iterator[ElementTree.Element]:
        query = {"list-type": "2", "prefix": prefix, "delimiter": "/"}
        while True:
            try:
                page = ElementTree.fromstring(self.request("GET", query=query)[1])
            except ElementTree.ParseError:
                page = None
            if page is None or not page.tag.endswith("ListBucketResult"):
                raise NotReady(f"what answers at {self.endpoint} is not S3")
            yield page
            if not (following := page.findtext("{*}NextContinuationToken")):
                return
            query["continuation-token"] = following

    def metadata(self, key: str) -> dict[str, str]:
        """What the writer attached to an object. It takes the right to read the object."""
        headers = {name.lower(): value for name, value in self.request("HEAD", key)[0].items()}
        return {name.removeprefix(_USER_METADATA): headers[name] for name in headers if name.startswith(_USER_METADATA)}

    @retry(
        retry=retry_if_exception_type(_Busy),
        stop=stop_after_attempt(3),
        wait=wait_random_exponential(0.5),
        reraise=True,
    )
    def request(self, method: str, key: str = "", query: dict[str, str] | None = None) -> tuple[Message, bytes]:
        # Slow to load, and few runs get here.
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        if not re.fullmatch(r"[!-~]+", self.access_key):  # an HTTP library that refuses a header quotes it
            raise Refused.because("backupAccessKey", "is not an access key. Give only the key, on one line.")
        path = quote(f"/{self.bucket}/{key}" if key else f"/{self.bucket}")
        url = f"https://{self.endpoint}{path}?{urlencode(query or {}, quote_via=quote)}".removesuffix("?")
        signed = AWSRequest(method, url)
        credentials = Credentials(self.access_key, self.secret_key, self.session_token or None)
        S3SigV4Auth(credentials, "s3", self.region).add_auth(signed)
        request = urllib.request.Request(url, headers=dict(signed.headers), method=method)
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=self._trust) as answer:
                return answer.headers, answer.read()
        except HTTPError as error:
            with error:
                code = re.search(rb"<Code>(\w+)</Code>", error.read())
            reason = code[1].decode() if code else f"status {error.code}"
            raise (_Busy(f"{self.endpoint} answers {reason}") if error.code >= 500 else Denied(reason)) from None
        except (OSError, HTTPException) as error:
            raise NotReady(f"{self.endpoint} does not answer: {getattr(error, 'reason', error)}") from None

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        trust = like_go(ssl.create_default_context())
        if self.ca:
            trust.load_verify_locations(cadata=self.ca)
        return trust
