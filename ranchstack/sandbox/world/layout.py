"""Defines the paths in a world's folder."""

from pathlib import Path


class Layout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.lock = self.folder / "world.lock"
        self.logs = self.folder / "logs"
        self.processes = self.folder / "processes"
        # Everything under here is deleted when the daemon restarts.
        self.run = self.folder / "run"
        self.control = self.run / "control.json"
        self.ca = self.run / "ca.pem"
        self.kubeconfig = self.run / "kubeconfig"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"


def write_whole(path: Path, text: str) -> None:
    """Write a private file that a reader never sees half-written."""
    draft = path.with_name(f".{path.name}.draft")
    draft.touch(0o600)
    draft.write_text(text)
    draft.replace(path)
