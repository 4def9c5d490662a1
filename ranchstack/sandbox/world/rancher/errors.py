"""Formats errors as Rancher does."""

from aiohttp import web

_CODES = {
    400: "InvalidBodyContent",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "MethodNotAllowed",
    409: "Conflict",
    422: "InvalidBodyContent",
    500: "ServerError",
    503: "ClusterUnavailable",
}


class RancherError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> web.Response:
        body = {"type": "error", "status": str(self.status), "code": _CODES[self.status], "message": str(self)}
        return web.json_response(body, status=self.status)


def denied(reason: str, status: int = 400) -> RancherError:
    """Return a refusal by rancher-webhook."""
    return RancherError(status, f"admission webhook denied the request: {reason}")
