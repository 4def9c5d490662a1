"""The files that the backups layer reads."""

from dataclasses import dataclass

from ranchstack.program.config.inputs import Inputs
from ranchstack.program.config.parsing import Parsed


@dataclass(frozen=True)
class BackupInputs:
    ca: str
    """The CA of an existing bucket's endpoint."""

    @classmethod
    def read(cls, parsed: Parsed, inputs: Inputs) -> "BackupInputs":
        return cls(inputs.authority("backups.caFile", getattr(parsed.settings.backups, "ca_file", None)))
