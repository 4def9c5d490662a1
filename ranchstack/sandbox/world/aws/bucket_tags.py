"""S3 accepts tags in CreateBucket, and the provider sends them there. moto drops them, which would show as drift."""

import io
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response


def keeping_creation_tags(moto: WSGIApplication) -> WSGIApplication:
    def put(environ: WSGIEnvironment, query: str, body: bytes) -> Response:
        replaced = {"QUERY_STRING": query, "CONTENT_LENGTH": str(len(body)), "wsgi.input": io.BytesIO(body)}
        return Response.from_app(moto, {**environ, **replaced}, buffered=True)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ, populate_request=False)
        if request.method != "PUT" or request.query_string or "/" in request.path.strip("/"):
            return moto(environ, start_response)
        body = request.get_data()
        response = put(environ, "", body)
        tags = re.match(rb"(?s)(?:<\?xml.*?>)?\s*<CreateBucketConfiguration.*<Tags>(.+)</Tags>", body)
        if tags and response.status_code == 200:
            put(environ, "tagging", b"<Tagging><TagSet>%s</TagSet></Tagging>" % tags[1])
        return response(environ, start_response)

    return application
