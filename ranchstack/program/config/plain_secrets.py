"""Finds what looks like a secret in free-form settings, which reach the state and its history in plain text."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import starmap
from typing import Any

from ranchstack.components.reading import load_all_yaml

# Anchored at the end, so that passwordFile, secretName and existingSecret stay usable.
_NAME = re.compile(
    r"(passw(or)?d|passphrase|token|(private|secret|secretaccess|api|license)key|(client|credential)secret)$"
)
# As in the INI files of the vSphere and OpenStack cloud providers.
_ASSIGNMENT = re.compile(r"""^[ \t]*([\w.-]+)[ \t]*=[ \t]*["']?([^\s"']+)""", re.MULTILINE)
_CREDENTIAL = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|://[^/\s:@]+:(?![$<{])[^/\s@]+@", re.IGNORECASE)
_FLAG = re.compile(r"--?[\w.-]*(password|token)=(?P<value>.+)", re.IGNORECASE | re.DOTALL)
# A variable, a template or a file's path only says where a secret is.
_REFERENCE = re.compile(r"\$\(\w+\)|\$\{\w+\}|\{\{.*\}\}|<\+.*>|(/[\w.-]+){2,}")
_SWITCHES = ("", "none", "true", "false", "yes", "no", "on", "off", "0", "1")
_DOCUMENT_START = re.compile(r"^---(?=\s|$)", re.MULTILINE)
_SECRET_KIND = re.compile(r"""\bkind["']?\s*:\s*(!\S+\s+)?["']?secret\b""", re.IGNORECASE)
_DATA = re.compile(r"""\b(string)?data["']?\s*:""", re.IGNORECASE)
_ALIAS = re.compile(r"\*[\w-]")
_MOST_ALIASES = 8
_DEEPEST_TEXT = 4


def holds_credential(text: str) -> bool:
    """Return whether `text` has a private key or a URL with a password, which no setting may."""
    return bool(_CREDENTIAL.search(text))


def places(value: Any, path: str, name: str = "", depth: int = 0) -> Iterator[str]:
    """Yield the path of each secret within `value`, whose key is `name`. Text is searched as YAML too."""
    if isinstance(value, dict):
        if _is_secret_object(value):
            yield path
            return
        for key, inner in value.items():
            if _is_safe_in_git(str(key), value):
                continue
            # An environment variable is a name beside a value.
            yield from places(inner, f"{path}.{key}", str(value.get("name", key) if key == "value" else key), depth)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from places(inner, f"{path}.{index}", "", depth)
    elif _is_secret_value(name, str(value)) or (isinstance(value, str) and _is_secret_file(value, depth)):
        yield path


def in_manifest(text: str, depth: int = 0) -> Iterator[str]:
    """Yield the kind and name of each object in `text` that holds a secret."""
    if ":" not in text or depth > _DEEPEST_TEXT:
        return
    for number, part in enumerate(filter(str.strip, _DOCUMENT_START.split(text)), 1):
        if (documents := _parsed(part)) is not None:
            holders = (one for one in documents if any(places(one, "document", "", depth)))
            yield from (_title(one) or f"document {number}" for one in holders)
        elif holds_credential(part) or (_SECRET_KIND.search(part) and _DATA.search(part)):
            yield f"document {number}"


def _parsed(text: str) -> list[Any] | None:
    """Returns nothing for what only Kubernetes may read, such as a stream of JSON objects."""
    # The limit on expanding aliases is for one text, and settings can hold thousands of texts.
    if len(_ALIAS.findall(text)) <= _MOST_ALIASES:
        with suppress(ValueError):
            return [one for one in load_all_yaml(text) if isinstance(one, dict | list)]
    return None


def _is_safe_in_git(key: str, holder: Mapping[str, Any]) -> bool:
    """A SealedSecret's data is encrypted. An ExternalSecret and Vault's annotations only say where a secret is."""
    return key == "encryptedData" or (key == "secretKey" and "remoteRef" in holder) or "/agent-inject-" in key


def _is_secret_file(text: str, depth: int) -> bool:
    return any(starmap(_is_secret_value, _ASSIGNMENT.findall(text))) or any(in_manifest(text, depth + 1))


def _is_secret_object(value: Mapping[str, Any]) -> bool:
    """One without data, such as a service account's token, is filled in by the cluster."""
    fields = {str(key).lower(): inner for key, inner in value.items()}
    kind = str(fields.get("kind")).strip().lower()
    items = fields.get("items") if kind == "secretlist" else None  # whose items need no kind of their own
    if isinstance(items, list):
        return any(isinstance(item, dict) and _is_secret_object({**item, "kind": "Secret"}) for item in items)
    return kind == "secret" and bool(fields.get("data") or fields.get("stringdata"))


def _is_secret_value(name: str, text: str) -> bool:
    flag = _FLAG.fullmatch(text)
    given = flag["value"] if flag else text
    is_named = bool(flag or _NAME.search(re.sub(r"[\W_]", "", name).lower()))
    return holds_credential(text) or (is_named and given.lower() not in _SWITCHES and not _REFERENCE.fullmatch(given))


def _title(document: Any) -> str | None:
    metadata = document.get("metadata") if isinstance(document, dict) else None
    name = metadata.get("name") if isinstance(metadata, dict) else None
    return f"{document['kind']} {name}" if isinstance(name, str) and isinstance(document.get("kind"), str) else None
