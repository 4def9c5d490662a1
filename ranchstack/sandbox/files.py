"""Updates files that a running command may be reading: atomically, and only when their content changes."""

import os
import tempfile
import uuid
from pathlib import Path


def write(path: Path, text: str) -> None:
    """Write `text` to `path`, readable only by its owner. A link is replaced, not followed."""
    if path.is_file() and not path.is_symlink() and path.read_bytes() == text.encode():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    with os.fdopen(descriptor, "wb") as file:
        file.write(text.encode())
    Path(draft).replace(path)


def link(path: Path, target: Path) -> None:
    """Create or replace `path` as a symbolic link to `target`."""
    if path.is_symlink() and path.readlink() == target:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    draft.symlink_to(target)
    draft.replace(path)
