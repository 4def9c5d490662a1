"""The outputs that only an RKE2 management cluster has."""

from ranchstack.program.outputs import OutputKey

KEYS_PARAMETER = OutputKey[str]("keysParameter", secret=False)
SERVER_COUNT = OutputKey[int]("serverCount", secret=False)
SERVER_IDS = OutputKey[list[str]]("serverIds", secret=False)
# The servers move to this version even if the run that planned it fails.
PLANNED_VERSION = OutputKey[str]("plannedKubernetesVersion", secret=False, internal=True)
