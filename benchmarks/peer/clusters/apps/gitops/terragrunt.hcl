include "root" {
  path = find_in_parent_folders("root.hcl")
}

dependency "downstream" {
  config_path = "../downstream"

  mock_outputs                            = {}
  mock_outputs_allowed_terraform_commands = ["init"]
}

inputs = {
  downstream = dependency.downstream.outputs
}
