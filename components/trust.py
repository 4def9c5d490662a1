"""Configures how our TLS clients verify a server."""

import ssl


def like_go(context: ssl.SSLContext) -> ssl.SSLContext:
    """Make `context` accept the chains that the providers, kubectl and Rancher's agents accept, and return it.

    They take any given CA as an anchor. From 3.13 Python also demands extensions that many private CAs leave out.
    """
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    return context
