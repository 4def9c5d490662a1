# The sample staging environment as a Terragrunt user would write it: one unit for each of our layers.
generate "state" {
  path      = "state.tf"
  if_exists = "overwrite"
  contents  = <<-END
    terraform {
      backend "local" {
        path = "${get_terragrunt_dir()}/terraform.tfstate"
      }
    }
  END
}
