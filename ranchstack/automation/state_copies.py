"""The copy that is saved before a stack's state is edited. `pulumi stack import --file` takes it back."""

import json
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ranchstack.program.stacks import StackId

FOLDER = ".ranchstack"


def save_copy(folder: Path, stack: StackId, exported: Mapping[str, Any]) -> Path:
    """Write a new file that only this user can read. Its secrets are encrypted, as in the backend."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    prefix = f"{stack}.{datetime.now(UTC):%Y%m%dT%H%M%S.%f}."
    with tempfile.NamedTemporaryFile("w", dir=folder, prefix=prefix, suffix=".json", delete=False) as file:
        json.dump(exported, file, indent=2)
    return Path(file.name)
