"""Tracks which generations of a key exist. Two exist during a rotation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KeyGenerations:
    """A rotation goes (0), (0, 1), (1, 0), (1), with an `up` for each, so that a working key exists throughout."""

    in_use: int = 0
    """The generation that consumers are given."""
    spare: int | None = None
    """The standby key: the next one before consumers switch, and the previous one until they all have."""

    def __post_init__(self) -> None:
        if self.spare == self.in_use or min(self.all) < 0:
            raise ValueError("The generations of a key are different numbers from 0 up.")

    @property
    def all(self) -> list[int]:
        return [self.in_use] if self.spare is None else [self.in_use, self.spare]

    @property
    def has_next(self) -> bool:
        return self.spare is not None and self.spare > self.in_use

    @property
    def has_last(self) -> bool:
        return self.spare is not None and self.spare < self.in_use


def generation_name(name: str, generation: int) -> str:
    """Return the logical name of a key's generation. Generation 0 has no suffix, and users' state depends on that."""
    return f"{name}.{generation}" if generation else name
