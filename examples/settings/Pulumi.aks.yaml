# AKS across three zones, with a second pool, logs, a registry, Entra ID and a public API for two ranges only.
config:
  ranchstack:layout: single
  ranchstack:azure:
    subscriptionId: 66666666-7777-8888-9999-000000000000
    tenantId: aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee
  ranchstack:versions:
    kubernetes: "1.35"
    traefik: "39.0.9"
    rancher: "2.14.3"
  ranchstack:cluster:
    kind: aks
    location: eastus2
    tier: Standard
    dnsPrefix: platform
    tags: {team: platform, costCentre: 4200}
    zones: [1, 2, 3]
    userPools:
      batch:
        vmSize: Standard_D8s_v5
        minCount: 0
        maxCount: 10
        zones: [1]
        labels: {workload: batch}
        taints: ["workload=batch:NoSchedule"]
    authorizedIpRanges: [203.0.113.0/24, 198.51.100.7]
    entra:
      adminGroupIds: [11111111-2222-3333-4444-555555555555]
    workloadIdentity: true
    ssh:
      adminUsername: operator
      publicKey: ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQDASrlZXBF3KyyB9OBOmy7yvz+MeQ/tD1xKXp/NeRP9I6SlowfAzFKgYYFVKLwX2L3Tw3Dp0PqYz0xw9DgSQfr5JE2nQOvjDn9MvldA64qGaPzXA4U7uSLuxBv+Yv1FIEpHexyVloHuV6VsrOFSzDS5rR5GGQ202j9+jBn/ZNOBsFKsVRNVgFwCsb0cTO20LHhc8oXBg21/QYH/KcSgCDgD/kfs27T7PkMln7k+MUVLNejr0+THTyv2iSKcBuqRmqU3bQ7q31J/Cl7kTZuGdmeDEBp9m8FzDzpwymzkIxdVH7joFiseih2g8vX0Efl3aHButfqtIKkgJMx0HniOyZrX
    logAnalytics:
      retentionDays: 60
    containerRegistryIds:
      - /subscriptions/66666666-7777-8888-9999-000000000000/resourceGroups/shared/providers/Microsoft.ContainerRegistry/registries/example
    ingress:
      values:
        deployment.replicas: 3
  ranchstack:rancher:
    hostname: rancher.example.com
    tls:
      source: generated
  ranchstack:policyExemptions:
    - rule: offsite-rancher-backups
      reason: This is an example. Before you rely on it, add the backups of Pulumi.rancher-backup.yaml.
