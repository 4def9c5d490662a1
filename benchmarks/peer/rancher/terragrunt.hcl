include "root" {
  path = find_in_parent_folders("root.hcl")
}

dependency "cluster" {
  config_path = "../cluster"

  mock_outputs                            = {}
  mock_outputs_allowed_terraform_commands = ["init"]
}

inputs = {
  cluster = dependency.cluster.outputs
}
