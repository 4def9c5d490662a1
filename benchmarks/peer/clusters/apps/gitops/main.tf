terraform {
  required_providers {
    helm       = { source = "registry.terraform.io/hashicorp/helm" }
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
    tls        = { source = "registry.terraform.io/hashicorp/tls" }
  }
}

variable "downstream" { type = any }
variable "flux_interval" { default = "5m" }

locals {
  kubeconfig = yamldecode(var.downstream.kubeconfig)
  access = {
    host                   = local.kubeconfig.clusters[0].cluster.server
    token                  = local.kubeconfig.users[0].user.token
    cluster_ca_certificate = base64decode(local.kubeconfig.clusters[0].cluster["certificate-authority-data"])
  }
  repository = "https://fluxcd-community.github.io/helm-charts"
}

provider "kubernetes" {
  host                   = local.access.host
  token                  = local.access.token
  cluster_ca_certificate = local.access.cluster_ca_certificate
}

provider "helm" {
  kubernetes = local.access
}

resource "tls_private_key" "deploy" {
  algorithm = "ED25519"
}

resource "kubernetes_namespace_v1" "kept" {
  metadata { name = "flux-system" }
}

resource "kubernetes_secret_v1" "ssh" {
  metadata {
    name      = "flux-ssh"
    namespace = kubernetes_namespace_v1.kept.id
  }
  data = {
    "identity"     = tls_private_key.deploy.private_key_openssh
    "identity.pub" = trimspace(tls_private_key.deploy.public_key_openssh)
    "known_hosts"  = "git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBk1coxWuM+XXKDoMbmlXMr3gotHT9mVVFNDrzzfSO9v\n"
  }
}

resource "helm_release" "flux" {
  name       = "flux2"
  chart      = "flux2"
  repository = local.repository
  version    = "2.18.3"
  namespace  = kubernetes_namespace_v1.kept.id
  values     = [yamlencode({ crds = { annotations = { "helm.sh/resource-policy" = "keep" } } })]
}

resource "helm_release" "sync" {
  name       = "flux-system"
  chart      = "flux2-sync"
  repository = local.repository
  version    = "1.14.5"
  namespace  = helm_release.flux.namespace
  values = [yamlencode({
    gitRepository = { spec = {
      url       = "ssh://git@git.example.com/platform/fleet"
      ref       = { branch = "main" }
      interval  = var.flux_interval
      secretRef = { name = kubernetes_secret_v1.ssh.metadata[0].name }
    } }
    kustomization = { spec = {
      path           = "clusters/staging/apps"
      prune          = true
      interval       = var.flux_interval
      deletionPolicy = "Orphan"
    } }
  })]
}

resource "terraform_data" "fetched" {
  triggers_replace = helm_release.sync.values
  provisioner "local-exec" {
    interpreter = ["bash", "-c"]
    environment = { CONFIG = var.downstream.kubeconfig }
    command     = "echo \"$CONFIG\" > kubeconfig && kubectl --kubeconfig kubeconfig -n flux-system wait --for=condition=Ready gitrepository/flux-system"
  }
}
