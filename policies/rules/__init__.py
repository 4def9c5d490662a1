"""Collects every rule. A value that a preview cannot know passes there, and is checked in `up`."""

from ..rule import Rule
from . import access, aws, azure, backups, kubernetes, network, rancher

RULES = [
    found
    for module in (aws, network, azure, kubernetes, rancher, access, backups)
    for found in vars(module).values()
    if isinstance(found, Rule)
]
