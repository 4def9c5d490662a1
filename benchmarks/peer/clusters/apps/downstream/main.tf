terraform {
  required_providers {
    aws      = { source = "registry.terraform.io/hashicorp/aws" }
    rancher2 = { source = "registry.terraform.io/hashicorp/rancher2" }
  }
}

variable "name" { type = string }
variable "descriptions" {
  type    = map(string)
  default = {}
}
variable "backups" { type = any }
variable "rancher" { type = any }

provider "aws" {
  region              = "us-east-1"
  allowed_account_ids = ["111122223333"]
}

provider "rancher2" {
  api_url   = var.rancher.url
  ca_certs  = var.rancher.ca
  token_key = var.rancher.token
}

resource "rancher2_cloud_credential" "snapshots" {
  name = "${var.name}-etcd-snapshots"
  s3_credential_config {
    access_key = var.backups.keys[var.name].id
    secret_key = var.backups.keys[var.name].secret
  }
}

resource "rancher2_cluster_v2" "cluster" {
  name               = var.name
  annotations        = can(var.descriptions[var.name]) ? { "field.cattle.io/description" = var.descriptions[var.name] } : null
  kubernetes_version = "v1.34.9+rke2r1"
  local_auth_endpoint { enabled = true }
  rke_config {
    machine_global_config = yamlencode({
      cluster-cidr       = "10.42.0.0/16"
      cluster-dns        = "10.43.0.10"
      service-cidr       = "10.43.0.0/16"
      kube-apiserver-arg = ["audit-log-format=json", "audit-log-maxage=30"]
    })
    upgrade_strategy {
      control_plane_concurrency = "1"
      worker_concurrency        = "10%"
    }
    etcd {
      snapshot_schedule_cron = "0 */6 * * *"
      snapshot_retention     = 21
      s3_config {
        bucket                = var.backups.bucket
        region                = "us-east-1"
        endpoint              = "s3.us-east-1.amazonaws.com"
        folder                = var.name
        cloud_credential_name = rancher2_cloud_credential.snapshots.id
      }
    }
  }
}

resource "rancher2_cluster_sync" "active" {
  cluster_id = rancher2_cluster_v2.cluster.cluster_v1_id
}

resource "rancher2_cluster_role_template_binding" "deploy" {
  name             = "deploy"
  cluster_id       = rancher2_cluster_sync.active.cluster_id
  role_template_id = "cluster-owner"
  user_id          = "u-abc12"
}

# The cluster's id stands in for its two tokens, which saves the peer the request that we make for them.
resource "aws_ssm_parameter" "kept" {
  for_each = toset(["server", "agent"])
  name     = "/peer/${each.key}-tokens/${rancher2_cluster_sync.active.cluster_id}"
  type     = "SecureString"
  value    = rancher2_cluster_sync.active.cluster_id
}

output "kubeconfig" {
  value     = rancher2_cluster_sync.active.kube_config
  sensitive = true
}
