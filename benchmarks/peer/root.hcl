# The sample staging environment as a Terragrunt user would write it: one unit for each of our first three layers,
# and two for each cluster, in a copy of clusters/apps.
# The state is outside the units, as a remote one is. Terragrunt runs init again when a file in a unit changes.
generate "state" {
  path      = "state.tf"
  if_exists = "overwrite"
  contents  = <<-END
    terraform {
      backend "local" {
        path = "${get_parent_terragrunt_dir()}/../state/${path_relative_to_include()}.tfstate"
      }
    }
  END
}
