"""Components for Flux v1 with helm-operator. Upstream archived both in November 2022."""
