terraform {
  required_providers {
    helm       = { source = "registry.terraform.io/hashicorp/helm" }
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
    rancher2   = { source = "registry.terraform.io/hashicorp/rancher2" }
    random     = { source = "registry.terraform.io/hashicorp/random" }
    tls        = { source = "registry.terraform.io/hashicorp/tls" }
  }
}

variable "cluster" { type = any }

locals {
  access   = var.cluster.access
  hostname = "rancher.staging.example.com"
}

provider "kubernetes" {
  host                   = local.access.host
  token                  = local.access.token
  cluster_ca_certificate = local.access.cluster_ca_certificate
}

provider "helm" {
  kubernetes = local.access
}

provider "rancher2" {
  api_url   = "https://${local.hostname}"
  ca_certs  = tls_self_signed_cert.ca.cert_pem
  bootstrap = true
}

resource "random_password" "password" {
  for_each = toset(["first", "admin"])
  length   = 32
  special  = false
}

resource "tls_private_key" "key" {
  for_each    = toset(["ca", "leaf"])
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.key["ca"].private_key_pem
  is_ca_certificate     = true
  set_subject_key_id    = true
  allowed_uses          = ["cert_signing", "crl_signing", "digital_signature"]
  validity_period_hours = 87600
  subject { common_name = "Rancher CA" }
}

resource "tls_cert_request" "leaf" {
  private_key_pem = tls_private_key.key["leaf"].private_key_pem
  dns_names       = [local.hostname]
  subject { common_name = "Rancher" }
}

resource "tls_locally_signed_cert" "leaf" {
  cert_request_pem      = tls_cert_request.leaf.cert_request_pem
  ca_private_key_pem    = tls_private_key.key["ca"].private_key_pem
  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
  allowed_uses          = ["digital_signature", "server_auth"]
  validity_period_hours = 8760
  early_renewal_hours   = 1440
}

resource "kubernetes_namespace_v1" "kept" {
  metadata { name = "cattle-system" }
}

resource "kubernetes_secret_v1" "kept" {
  for_each = {
    tls-ca              = { "cacerts.pem" = tls_self_signed_cert.ca.cert_pem }
    tls-ca-additional   = { "ca-additional.pem" = tls_self_signed_cert.ca.cert_pem }
    tls-rancher-ingress = { "tls.crt" = tls_locally_signed_cert.leaf.cert_pem, "tls.key" = tls_private_key.key["leaf"].private_key_pem }
  }
  metadata {
    name      = each.key
    namespace = kubernetes_namespace_v1.kept.id
  }
  type = each.key == "tls-rancher-ingress" ? "kubernetes.io/tls" : "Opaque"
  data = each.value
}

# Helm waits for the pods, and the bootstrap for a verified answer from the host.
resource "helm_release" "rancher" {
  name       = "rancher"
  chart      = "rancher"
  repository = "https://releases.rancher.com/server-charts/stable"
  version    = "2.14.3"
  namespace  = kubernetes_namespace_v1.kept.id
  depends_on = [kubernetes_secret_v1.kept]
  values = [yamlencode({
    hostname             = local.hostname
    replicas             = 3
    privateCA            = true
    additionalTrustedCAs = true
    agentTLSMode         = "strict"
    bootstrapPassword    = random_password.password["first"].result
    ingress              = { enabled = true, ingressClassName = "traefik", tls = { source = "secret" } }
  })]
}

resource "rancher2_bootstrap" "admin" {
  initial_password   = random_password.password["first"].result
  password           = random_password.password["admin"].result
  ui_default_landing = "vue"
  depends_on         = [helm_release.rancher]
}

output "url" { value = "https://${local.hostname}" }
output "ca" { value = tls_self_signed_cert.ca.cert_pem }
output "token" {
  value     = rancher2_bootstrap.admin.token
  sensitive = true
}
