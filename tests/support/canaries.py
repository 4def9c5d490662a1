"""Finds secrets that have leaked into files or output."""

import base64


def forms_of(secret):
    """Return the secret itself, and its base64 at each of the three offsets it can have inside a longer text."""
    encoded = (base64.b64encode(b"x" * offset + secret.encode()).decode()[4:-4] for offset in range(3))
    return [secret, *encoded]
