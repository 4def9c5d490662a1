"""Requests to a sandbox's Rancher, as a person with a token would send them."""

import ssl

import httpx


def client(lab, outputs, token=None):
    """Return a client that signs in with `token`, by default the API token."""
    return httpx.Client(
        base_url=outputs["rancherUrl"],
        proxy=lab.world.environ(lab.environment)["HTTPS_PROXY"],
        verify=ssl.create_default_context(cadata=outputs["rancherCaCertificate"]),
        headers={"Authorization": f"Bearer {token or outputs['rancherToken']}"},
        timeout=60,
    )


def valid_tokens(lab):
    return {token["id"]: token for token in lab.rancher("token") if not token["expired"]}
