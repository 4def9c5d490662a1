"""Removes secrets from a probe's error, because a library's message may quote whatever it was given."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import pairwise

import yaml

from ranchstack.program.outputs import declared_outputs

MASK = "[secret]"
_SECRET_NAME = re.compile(
    r"(token|password|passphrase|secret|kubeconfig|identity|credential|encryption|join_?command"
    r"|(secret|access|private|encryption)_?key|key-data)s?$",
    re.IGNORECASE,
)
_SHORTEST = 6
# A token that Rancher issued during the probe is in none of its arguments.
_RANCHER_TOKEN = re.compile(r"\b((?:token|kubeconfig)-[\w-]+:)\w{16,}")
# A parser quotes only a part of a document, and cuts a long line short.
_FRAGMENT = re.compile(r"[\w+/=-]{16,}")
_URL = re.compile(r"https?://[\w.:/-]+")


def masked(text: str, *given: Mapping[str, object]) -> str:
    """Return `text` without the values in `given` that are, at any depth, under the name of a secret."""
    secrets = {secret.strip() for values in given for secret in _secrets_in(values, is_secret=False)}
    credentials = {credential for secret in secrets for credential in _credentials_in(secret)}
    for secret in sorted(secrets | credentials, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, MASK).replace(repr(secret)[1:-1], MASK)
    documents = _URL.sub("", "\n".join(credentials))  # a server's address belongs in the message
    text = _FRAGMENT.sub(lambda found: MASK if found[0] in documents else found[0], text)
    return _RANCHER_TOKEN.sub(rf"\1{MASK}", text)


def _credentials_in(secret: str) -> list[str]:
    """Return a kubeconfig's credentials, without its names. Anything else, or a broken one, is secret as a whole."""
    if "users" not in secret:
        return [secret]
    try:
        users = [entry["user"] for entry in yaml.safe_load(secret)["users"]]
        for command in [user["exec"] for user in users if user.get("exec")]:
            users += [{variable["name"]: variable["value"]} for variable in command.get("env") or []]
            words = [word for argument in command.get("args") or [] for word in argument.split("=", 1)]
            users += [{flag: value} for flag, value in pairwise(words) if flag.startswith("-")]
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError):
        return [secret]
    return list(_secrets_in(users, is_secret=False))


def _names_a_secret(name: str) -> bool:
    """A plain output can be named like a secret, as the list of clusters in `unkeptServerTokens` is."""
    output = declared_outputs().get(name)
    return bool(_SECRET_NAME.search(name)) and (output is None or output.secret)


def _secrets_in(value: object, is_secret: bool) -> Iterator[str]:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _secrets_in(inner, is_secret or _names_a_secret(str(name)))
    elif isinstance(value, list | tuple | set | frozenset):
        for inner in value:
            yield from _secrets_in(inner, is_secret)
    elif isinstance(value, str) and is_secret:
        yield value
