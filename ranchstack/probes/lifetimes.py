"""When each certificate and token began and when it ends. What a server hands out is asked of that server."""

import asyncio
import base64
import json
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509

from ranchstack.components.cluster.kubeconfigs import current_cluster, current_user
from ranchstack.components.errors import NotReady
from ranchstack.components.rancher import https, login, pem, tokens
from ranchstack.components.rancher.api import RancherApi, TokenRefused
from ranchstack.components.rancher.tokens import OVER, Span

from .snapshots import rancher_api

Outputs = dict[str, Any]
Questions = Iterator[tuple[str, Awaitable[Span]]]

_PATIENCE_SECONDS = 60
_AT_ONCE = 8


async def lifetimes(outputs: Outputs, deploy_users: dict[str, str]) -> dict[str, dict[str, str | None]]:
    """By name: `began` and `ends`, or an `error`. `deploy_users` are usernames, by cluster."""
    room = asyncio.Semaphore(_AT_ONCE)

    async def answer(question: Awaitable[Span]) -> dict[str, str | None]:
        try:
            async with room:
                span = await asyncio.wait_for(question, _PATIENCE_SECONDS)
        except Exception as error:  # one that cannot be read must not hide the others
            return {"error": str(error) or "it does not answer"}
        return {"began": span and span[0].isoformat(), "ends": span and span[1].isoformat()}

    questions = dict([*_of_the_cluster(outputs), *_of_rancher(outputs), *_of_downstream(outputs, deploy_users)])
    return dict(zip(questions, await asyncio.gather(*map(answer, questions.values())), strict=True))


def _of_the_cluster(outputs: Outputs) -> Questions:
    if not (kubeconfig := outputs.get("kubeconfig")):
        return
    cluster = current_cluster(kubeconfig)
    if ca := cluster.get("certificate-authority-data"):
        yield "cluster.ca", _certificate(ca)
        if "tls-server-name" not in cluster:
            yield (
                "cluster.api-certificate",
                _served(cluster["server"], pem.write_certificates(pem.read_certificates(ca))),
            )
    accounts = outputs.get("serviceAccountKubeconfigs", {})
    kubeconfigs = {"kubeconfig": kubeconfig} | {f"{name}.account": text for name, text in accounts.items()}
    for name, user in ((name, current_user(text)) for name, text in kubeconfigs.items()):
        if certificate := user.get("client-certificate-data"):
            yield f"cluster.{name}", _certificate(certificate)
        elif token := user.get("token"):
            yield f"cluster.{name}", _claimed(token)


def _of_rancher(outputs: Outputs) -> Questions:
    if "rancherToken" not in outputs:
        return
    if ca := outputs["rancherCaCertificate"]:
        yield "rancher.ca", _certificate(ca)
    yield "rancher.certificate", _served(outputs["rancherUrl"], ca)
    yield "rancher.api-token", _own_token(rancher_api(outputs))


def _of_downstream(outputs: Outputs, deploy_users: dict[str, str]) -> Questions:
    for name, kubeconfig in outputs.get("kubeconfigs", {}).items():
        yield f"downstream.{name}.kubeconfig", _kubeconfig_token(outputs, name, kubeconfig)
    for name in outputs.get("deployTokens", {}).keys() & deploy_users.keys():
        yield f"downstream.{name}.deploy-token", _deploy_token(outputs, name, deploy_users[name])


async def _certificate(text: str) -> Span:
    """Of several, the one that ends first."""
    return _span(min(pem.read_certificates(text), key=lambda one: one.not_valid_after_utc))


async def _served(url: str, ca: str) -> Span:
    return _span(x509.load_der_x509_certificate((await https.get(urlsplit(url).netloc, "/healthz", ca=ca)).leaf))


def _span(certificate: x509.Certificate) -> Span:
    return certificate.not_valid_before_utc, certificate.not_valid_after_utc


async def _claimed(token: str) -> Span:
    """A Kubernetes token that ends is a JWT, and says when."""
    with suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return datetime.fromtimestamp(claims.get("iat", 0), UTC), datetime.fromtimestamp(claims["exp"], UTC)
    return None


async def _token(api: RancherApi, token: str) -> Span:
    return tokens.life_of(await tokens.shown(api, tokens.name_of(token)))


async def _own_token(api: RancherApi) -> Span:
    try:
        return await _token(api, api.token)
    except TokenRefused:
        return OVER


async def _kubeconfig_token(outputs: Outputs, cluster: str, kubeconfig: str) -> Span:
    if not kubeconfig:  # a refresh empties one that Rancher generated, once its token has expired
        return OVER
    api, token = rancher_api(outputs), current_user(kubeconfig).get("token")
    if not token:
        return None
    # The token itself is tried first, because the API token may have expired too.
    works = await tokens.is_accepted(replace(api, token=token), outputs["clusterIds"][cluster])
    return await _token(api, token) if works else OVER


async def _deploy_token(outputs: Outputs, cluster: str, username: str) -> Span:
    """Rancher shows a token to its own user only."""
    api = rancher_api(outputs)
    session = await login.log_in(api.host, api.ca, username, outputs["deployPasswords"][cluster])
    if session is None:
        raise NotReady(f"the password of {username} was changed by hand")
    try:
        return await _token(session, outputs["deployTokens"][cluster])
    finally:
        await login.log_out(session)
