"""The secret that the gitops layer parses."""

from dataclasses import dataclass, field

from ranchstack.components.gitops.keys import SshKey
from ranchstack.program.config.inputs import UNDECRYPTED, Inputs


@dataclass(frozen=True)
class GitopsInputs:
    ssh_key: SshKey | None = field(repr=False)
    """The deploy key that is used in place of a generated one."""

    @classmethod
    def read(cls, inputs: Inputs) -> "GitopsInputs":
        placeholder = SshKey(private=UNDECRYPTED, public=UNDECRYPTED)
        return cls(inputs.parsed_secret("gitSshKey", SshKey.checked, undecrypted=placeholder))
