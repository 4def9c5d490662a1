"""This package has a module for each supported ingress controller."""

from .nginx import NGINX
from .traefik import TRAEFIK

CONTROLLERS = {controller.chart: controller for controller in (TRAEFIK, NGINX)}
