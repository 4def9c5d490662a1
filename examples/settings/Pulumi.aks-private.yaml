# AKS in a subnet of yours, with no public API, no public ingress and no local accounts. The runner needs kubelogin.
config:
  ranchstack:layout: single
  ranchstack:azure:
    subscriptionId: 66666666-7777-8888-9999-000000000000
    tenantId: aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee
  ranchstack:versions:
    kubernetes: "1.35"
    ingressNginx: "4.15.1"
    rancher: "2.14.3"
  ranchstack:cluster:
    kind: aks
    location: eastus2
    network:
      subnetId: /subscriptions/66666666-7777-8888-9999-000000000000/resourceGroups/network/providers/Microsoft.Network/virtualNetworks/spoke/subnets/aks
    privateApi:
      dnsZoneId: /subscriptions/66666666-7777-8888-9999-000000000000/resourceGroups/network/providers/Microsoft.Network/privateDnsZones/privatelink.eastus2.azmk8s.io
    internalLoadBalancer:
      address: 10.40.3.250
    entra:
      localAccounts: false
    ingress:
      controller: ingress-nginx
  ranchstack:rancher:
    hostname: rancher.internal.example.com
    tls:
      source: generated
  ranchstack:policyExemptions:
    - rule: no-end-of-life
      reason: Our Ingress annotations are still being ported to Traefik.
    - rule: offsite-rancher-backups
      reason: This is an example. Before you rely on it, add the backups of Pulumi.rancher-backup.yaml.
