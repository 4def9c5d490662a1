"""The outputs of the backups layer. Each map has an entry for each backup source."""

from ranchstack.components.access import SnapshotTarget
from ranchstack.program.outputs import MapKey, OutputKey, Publication

BUCKET = OutputKey[str]("backupBucket", secret=False)
BUCKETS = MapKey[str]("backupBuckets", secret=False)
REGIONS = MapKey[str]("backupRegions", secret=False)
ENDPOINTS = MapKey[str]("backupEndpoints", secret=False)
ENDPOINT_CAS = MapKey[str]("backupEndpointCas", secret=False)
FOLDERS = MapKey[str]("backupFolders", secret=False)
ACCESS_KEYS = MapKey[str]("backupAccessKeys", secret=False)
SECRET_KEYS = MapKey[str]("backupSecretKeys", secret=True)
# The clusters that have left the settings, and keep their keys until they are gone.
RETIRING_CLUSTERS = OutputKey[list[str]]("retiringClusters", secret=False, internal=True)

SNAPSHOTS = Publication(
    "backups",
    SnapshotTarget,
    {
        "bucket": BUCKETS,
        "region": REGIONS,
        "endpoint": ENDPOINTS,
        "folder": FOLDERS,
        "access_key": ACCESS_KEYS,
        "secret_key": SECRET_KEYS,
        "endpoint_ca": ENDPOINT_CAS,
    },
)
