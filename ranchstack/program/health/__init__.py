"""What the layers' health checks and credential lists share.

A layer's own are `health.py` and `credentials.py` in its package. Every `up` runs the checks in the probe process, so
neither they nor this package may load a settings model or a provider's SDK.
"""
