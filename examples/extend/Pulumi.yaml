name: extend
description: Resources of your own in ranchstack's layers
runtime:
  name: python
  options:
    # Or Pulumi would take the Python environment of any uv.lock or poetry.lock in a parent folder.
    toolchain: pip
config:
  # A default provider would use whichever cluster or account the shell points at.
  pulumi:disable-default-providers:
    value: ["*"]
