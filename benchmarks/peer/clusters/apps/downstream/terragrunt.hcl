include "root" {
  path = find_in_parent_folders("root.hcl")
}

dependency "backups" {
  config_path = "../../../backups"

  mock_outputs                            = {}
  mock_outputs_allowed_terraform_commands = ["init"]
}

dependency "rancher" {
  config_path = "../../../rancher"

  mock_outputs                            = {}
  mock_outputs_allowed_terraform_commands = ["init"]
}

inputs = {
  name    = basename(dirname(get_terragrunt_dir()))
  backups = dependency.backups.outputs
  rancher = dependency.rancher.outputs
}
