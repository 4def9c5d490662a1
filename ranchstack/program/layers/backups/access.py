"""A client for the bucket, from the backups layer's outputs."""

from ranchstack.components.backups.key_check import KeyCheck
from ranchstack.program.outputs import Outputs

from .outputs import ACCESS_KEYS, BUCKETS, ENDPOINT_CAS, ENDPOINTS, REGIONS, SECRET_KEYS


def key_of(outputs: Outputs, source: str) -> KeyCheck:
    """Return a client with the key of the backup source, or raise `KeyError` if that is not deployed."""
    return KeyCheck(
        endpoint=ENDPOINTS.of(outputs)[source],
        region=REGIONS.of(outputs)[source],
        bucket=BUCKETS.of(outputs)[source],
        access_key=ACCESS_KEYS.of(outputs)[source],
        secret_key=SECRET_KEYS.of(outputs)[source],
        ca=ENDPOINT_CAS.of(outputs)[source],
    )
