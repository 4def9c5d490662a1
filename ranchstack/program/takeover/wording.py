"""The words with which every refusal to take something over names the way out."""

from ..config.settings import NAMESPACE


def how_to_adopt(resource: str, identifier: str) -> str:
    return f"add `{resource}: {identifier}` under `{NAMESPACE}:adopt`"
