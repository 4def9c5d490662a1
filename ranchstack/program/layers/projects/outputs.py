"""The outputs of the projects layer. Each map has an entry for each cluster."""

from ranchstack.program.outputs import MapKey

# Each entry has the id of each project, by its key.
PROJECT_IDS = MapKey[dict[str, str]]("projectIds", secret=False)
# Each entry has the key of each namespace's project, by the namespace's name.
NAMESPACES = MapKey[dict[str, str]]("projectNamespaces", secret=False)
MEMBERS = MapKey[dict[str, dict[str, str]]]("projectMembers", secret=False, internal=True)
