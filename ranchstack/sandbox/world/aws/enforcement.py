"""Turns on moto's own check of signatures and IAM policies, for S3 requests by the keys of IAM users.

The account's own key, its roles and the keys of an existing bucket may do everything, as elsewhere in the sandbox.
"""

import math
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from moto import settings
from moto.iam.models import AccessKey, iam_backends
from werkzeug import Response

_SIGNED_FOR_S3 = re.compile(r"Credential=(AKIA\w+)/\d+/[\w-]+/s3/")
_UNKNOWN_KEY = "<Error><Code>InvalidAccessKeyId</Code><Message>No such key is active.</Message></Error>"


def enforcing_iam_on_s3(moto: WSGIApplication) -> WSGIApplication:
    """Wrap moto's application. Its switch is global, so requests must arrive one at a time."""
    # moto forgets a deleted key, which must not then be mistaken for one that the user supplied.
    issued: dict[str, AccessKey] = {}

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        present = _users_keys()
        issued.update(present)
        signed = _SIGNED_FOR_S3.search(environ.get("HTTP_AUTHORIZATION", ""))
        if not signed or signed[1] not in issued:
            return moto(environ, start_response)
        if signed[1] not in present or present[signed[1]].status != "Active":
            return Response(_UNKNOWN_KEY, 403, content_type="application/xml")(environ, start_response)
        settings.INITIAL_NO_AUTH_ACTION_COUNT = 0
        try:
            return moto(environ, start_response)
        finally:
            settings.INITIAL_NO_AUTH_ACTION_COUNT = math.inf

    return application


def _users_keys() -> dict[str, AccessKey]:
    backends = (backend for account in iam_backends.values() for backend in account.values())
    return {
        key.access_key_id: key for backend in backends for user in backend.users.values() for key in user.access_keys
    }
