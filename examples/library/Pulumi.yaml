name: library
description: ranchstack's components in a program of your own
runtime:
  name: python
  options:
    # Or Pulumi would take the Python environment of any uv.lock or poetry.lock in a parent folder.
    toolchain: pip
config:
  # A default provider would use whichever cluster or account the shell points at.
  pulumi:disable-default-providers:
    value: ["*"]
