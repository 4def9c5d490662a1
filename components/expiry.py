"""Computes when the tls provider renews a certificate."""

from datetime import datetime, timedelta
from typing import cast

import pulumi
import pulumi_tls as tls
from pulumi import Output


def early_renewal(certificate: tls.LocallySignedCert) -> Output[datetime]:
    """Return the time from which every preview replaces the certificate, with or without a refresh."""

    def start(end: str | None, hours: int) -> datetime:
        return datetime.fromisoformat(end) - timedelta(hours=hours) if end else cast(datetime, pulumi.UNKNOWN)

    return Output.all(certificate.validity_end_time, certificate.early_renewal_hours).apply(lambda both: start(*both))
