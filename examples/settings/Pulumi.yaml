name: example
description: A settings file for each feature. Try one with `ranchstack -C examples/settings up NAME --sandbox`.
runtime:
  name: python
  options:
    # Or Pulumi would take the Python environment of any uv.lock or poetry.lock in a parent folder.
    toolchain: pip
config:
  pulumi:disable-default-providers:
    value: ["*"]
