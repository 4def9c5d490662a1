runtime:
  name: python
  options:
    # Or Pulumi would take the Python environment of any uv.lock or poetry.lock in a parent folder.
    toolchain: pip
version: 0.2.0
description: Rules for what ranchstack deploys
