from collections.abc import Iterator

from ranchstack.components.backups.names import user_clashes
from ranchstack.components.errors import Problem

from ..parsing import Parsed
from . import needs


def problems(parsed: Parsed) -> Iterator[Problem]:
    settings = parsed.settings
    if settings.backups and settings.backups.kind == "existing":
        yield from needs.secret(parsed, "backupAccessKey", "an existing bucket")
        yield from needs.secret(parsed, "backupSecretKey", "an existing bucket")
    elif settings.backups and parsed.is_sound("backups.kind"):
        yield from needs.aws_account(parsed)
        yield from user_clashes(settings.backup_folders)
    store = settings.backups.token_store if settings.backups and settings.backups.kind == "existing" else None
    if store and store.kind == "parameterStore":
        yield from needs.aws_account(parsed)
