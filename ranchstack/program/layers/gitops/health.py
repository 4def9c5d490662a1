"""Checks Flux and the delegate in each cluster."""

from functools import partial

from ranchstack.program.health.checks import Check, LayerHealth
from ranchstack.program.health.releases import installed_symptoms
from ranchstack.program.health.symptoms import Subject


class GitopsHealth(LayerHealth):
    def checks(self, subject: Subject) -> list[Check]:
        """Connect even if nothing is installed yet, so that a missing cluster is reported."""
        return self.in_host(subject, partial(installed_symptoms, installed=subject.installed))


HEALTH = GitopsHealth
