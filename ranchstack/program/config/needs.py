"""The messages for a setting or a secret that another setting requires."""

from collections.abc import Iterator

from ranchstack.components.errors import Problem

from .parsing import Parsed
from .settings import Versions, how_to_set


def version(parsed: Parsed, field: str, example: str) -> Iterator[Problem]:
    if getattr(parsed.settings.versions, field) is None:
        setting = f"versions.{Versions.model_fields[field].alias}"
        yield Problem(setting, f'is required, so that no upgrade happens by itself. Set one like "{example}".')


def secret(parsed: Parsed, name: str, user: str) -> Iterator[Problem]:
    if name not in parsed.secrets:
        yield Problem(name, f"{user} needs it. Run {how_to_set(name)}.")


def account(parsed: Parsed, setting: str, value: str | None) -> Iterator[Problem]:
    if not value and not parsed.settings.disposable and parsed.is_valid("disposable"):
        yield Problem(setting, "is required unless disposable is true, so that no run reaches another account.")


def aws_account(parsed: Parsed) -> Iterator[Problem]:
    return account(parsed, "aws.accountId", parsed.settings.aws.account_id)
