"""Variables in the operator's shell that must not steer a provider."""

import os

from ranchstack.components.errors import Problem

# The rancher2 provider would add these to, or put them in place of, the credentials that it is given.
RANCHER_VARIABLES = ("RANCHER_ACCESS_KEY", "RANCHER_SECRET_KEY", "RANCHER_TOKEN_KEY", "RANCHER_CA_CERTS")


def problems() -> list[Problem]:
    fix = "is set in this shell, and would redirect the rancher2 provider. Unset it."
    return [Problem(name, fix) for name in RANCHER_VARIABLES if os.environ.get(name)]
