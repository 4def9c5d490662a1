"""Checks the versions in the settings against the table."""

from collections.abc import Iterator

from ranchstack.components.errors import Problem

from ..config.settings import EnvironmentSettings
from .sets import setting_of, wanted
from .table import PRODUCTS, conflicts, dotted, is_past_the_table, kind_of, minor_of


def problems(settings: EnvironmentSettings) -> Iterator[Problem]:
    versions = wanted(settings)
    if settings.installed_rancher is None:  # an existing Rancher does not run on our cluster
        versions.pop("kubernetes", None)
    for conflict in conflicts(versions):
        other = setting_of(conflict.product, settings)
        yield Problem(setting_of(conflict.cluster, settings), f"{conflict.reason}. Change this or {other}.")
    for key, version in versions.items():  # the gitops rules have a floor of their own
        if (
            kind_of(key) != "flux"
            and (product := PRODUCTS.get(kind_of(key)))
            and minor_of(version) < (oldest := min(product.kubernetes))
        ):
            fix = f"Use {dotted(oldest)} or later."
            yield Problem(setting_of(key, settings), f"{version} is older than ranchstack supports. {fix}")


def warnings(settings: EnvironmentSettings) -> Iterator[Problem]:
    for key, version in wanted(settings).items():
        if is_past_the_table(key, version):
            fix = "Check the upstream support matrix yourself."
            yield Problem(setting_of(key, settings), f"{version} is newer than ranchstack's version table. {fix}")
