"""Allocates addresses from the ranges reserved for documentation, which are not routed outside the sandbox."""

from collections.abc import Collection

from ..errors import WorldError

STATIC = "192.0.2."
DYNAMIC = "198.51.100."


def unused_address(prefix: str, taken: Collection[str]) -> str:
    for last in range(10, 255):
        if (address := f"{prefix}{last}") not in taken:
            return address
    raise WorldError(f"Every address in {prefix}0/24 is taken.")


def is_simulated_address(host: str) -> bool:
    return host.startswith((STATIC, DYNAMIC)) and host.replace(".", "").isdigit()
