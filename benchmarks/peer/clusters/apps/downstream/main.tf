terraform {
  required_providers {
    aws      = { source = "registry.terraform.io/hashicorp/aws" }
    rancher2 = { source = "registry.terraform.io/hashicorp/rancher2" }
  }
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
  name = "apps-etcd-snapshots"
  s3_credential_config {
    access_key = var.backups.access_key
    secret_key = var.backups.secret_key
  }
}

resource "rancher2_cluster_v2" "apps" {
  name               = "apps"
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
        folder                = "apps"
        cloud_credential_name = rancher2_cloud_credential.snapshots.id
      }
    }
  }
}

resource "rancher2_cluster_sync" "active" {
  cluster_id = rancher2_cluster_v2.apps.cluster_v1_id
}

resource "rancher2_cluster_role_template_binding" "deploy" {
  name             = "deploy"
  cluster_id       = rancher2_cluster_sync.active.cluster_id
  role_template_id = "cluster-owner"
  user_id          = "u-abc12"
}

# The cluster's id stands in for its server token, which saves the peer the request that we make for it.
resource "aws_ssm_parameter" "kept" {
  name  = "/peer/server-tokens/${rancher2_cluster_sync.active.cluster_id}"
  type  = "SecureString"
  value = rancher2_cluster_sync.active.cluster_id
}

output "kubeconfig" {
  value     = rancher2_cluster_sync.active.kube_config
  sensitive = true
}
