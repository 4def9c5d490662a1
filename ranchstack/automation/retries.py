"""Which errors are transient. Any other is shown at once, because a retry would only hide it."""

import re
from collections.abc import Sequence

from ranchstack.components.errors import CHECK_FAILED, Refused

FIRST_PAUSE_SECONDS = 5
LONGEST_PAUSE_SECONDS = 60

_TRANSIENT = (
    r"i/o timeout|TLS handshake timeout|Client\.Timeout exceeded|request timed out|RequestTimeout",
    r"connection reset|broken pipe|unexpected EOF|server sent GOAWAY|http2: client connection lost",
    r"Throttling|RequestLimitExceeded|SlowDown|Too ?Many ?Requests|rate exceeded",
    r"Service ?Unavailable|Bad Gateway|Gateway Time-?out",
    r"failed calling webhook|no endpoints available for service",
    r"etcdserver: leader changed|the object has been modified|AnotherOperationInProgress|OperationAborted",
    # After a failed renewal the state has two bootstraps, and a refresh of both shares one client between their tokens.
    r"^rancher\.bootstrap: .*statusCode \[401\]",
)


class RetryPolicy:
    def __init__(self, listed: Sequence[str]) -> None:
        try:
            self._listed = [re.compile(pattern) for pattern in listed]
        except re.error as error:
            raise Refused.because(
                "--retry-on", f"{error.pattern!r} is not a valid regular expression: {error.msg}."
            ) from None

    def should_retry(self, errors: Sequence[str]) -> bool:
        """Return whether every one of the errors is transient."""
        return bool(errors) and all(map(self._is_transient, errors))

    def _is_transient(self, error: str) -> bool:
        # A readiness check has already retried until its own timeout.
        known = CHECK_FAILED not in error and re.search("|".join(_TRANSIENT), error, re.IGNORECASE)
        return bool(known) or any(pattern.search(error) for pattern in self._listed)
