terraform {
  required_providers {
    azurerm    = { source = "registry.terraform.io/hashicorp/azurerm" }
    helm       = { source = "registry.terraform.io/hashicorp/helm" }
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

locals {
  name     = "ranchstack-staging"
  location = "eastus2"
  login    = azurerm_kubernetes_cluster.aks.kube_config[0]
  access = {
    host                   = local.login.host
    token                  = local.login.password
    cluster_ca_certificate = base64decode(local.login.cluster_ca_certificate)
  }
}

provider "azurerm" {
  features {}
}

provider "kubernetes" {
  host                   = local.access.host
  token                  = local.access.token
  cluster_ca_certificate = local.access.cluster_ca_certificate
}

provider "helm" {
  kubernetes = local.access
}

resource "azurerm_resource_group" "cluster" {
  name     = local.name
  location = local.location
}

resource "azurerm_resource_group" "ingress" {
  name     = "${local.name}-ingress"
  location = local.location
}

resource "azurerm_user_assigned_identity" "cluster" {
  name                = local.name
  location            = local.location
  resource_group_name = azurerm_resource_group.cluster.name
}

resource "azurerm_virtual_network" "cluster" {
  name                = local.name
  location            = local.location
  resource_group_name = azurerm_resource_group.cluster.name
  address_space       = ["10.224.0.0/16"]
}

resource "azurerm_subnet" "nodes" {
  name                 = "nodes"
  resource_group_name  = azurerm_resource_group.cluster.name
  virtual_network_name = azurerm_virtual_network.cluster.name
  address_prefixes     = ["10.224.0.0/22"]
}

resource "azurerm_public_ip" "ingress" {
  name                = "${local.name}-ingress"
  location            = local.location
  resource_group_name = azurerm_resource_group.ingress.name
  allocation_method   = "Static"
  sku                 = "Standard"
}

resource "azurerm_role_assignment" "network" {
  for_each             = { subnet = azurerm_subnet.nodes.id, address = azurerm_resource_group.ingress.id }
  scope                = each.value
  role_definition_name = "Network Contributor"
  principal_id         = azurerm_user_assigned_identity.cluster.principal_id
  principal_type       = "ServicePrincipal"
}

resource "azurerm_kubernetes_cluster" "aks" {
  name                = local.name
  location            = local.location
  resource_group_name = azurerm_resource_group.cluster.name
  node_resource_group = "${local.name}-nodes"
  dns_prefix          = local.name
  kubernetes_version  = "1.35"
  oidc_issuer_enabled = true
  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.cluster.id]
  }
  default_node_pool {
    name                        = "system"
    vm_size                     = "Standard_D4s_v5"
    auto_scaling_enabled        = true
    min_count                   = 3
    max_count                   = 6
    orchestrator_version        = "1.35"
    temporary_name_for_rotation = "systemtmp"
    vnet_subnet_id              = azurerm_subnet.nodes.id
    upgrade_settings { max_surge = "10%" }
  }
  network_profile {
    network_plugin      = "azure"
    network_plugin_mode = "overlay"
    load_balancer_sku   = "standard"
    pod_cidr            = "10.244.0.0/16"
    service_cidr        = "10.0.0.0/16"
    dns_service_ip      = "10.0.0.10"
  }
}

resource "kubernetes_namespace_v1" "kept" {
  metadata { name = "traefik" }
}

# Helm waits for the pods and the Service's address.
resource "helm_release" "traefik" {
  name       = "traefik"
  chart      = "traefik"
  repository = "https://traefik.github.io/charts"
  version    = "39.0.9"
  namespace  = kubernetes_namespace_v1.kept.id
  depends_on = [azurerm_role_assignment.network]
  values = [yamlencode({
    deployment   = { replicas = 2 }
    ingressClass = { enabled = true, isDefaultClass = true, name = "traefik" }
    service = {
      annotations = {
        "service.beta.kubernetes.io/azure-load-balancer-resource-group" = azurerm_resource_group.ingress.name
        "service.beta.kubernetes.io/azure-pip-name"                     = azurerm_public_ip.ingress.name
      }
      spec = { externalTrafficPolicy = "Local" }
    }
  })]
}

output "access" {
  value     = local.access
  sensitive = true
}
