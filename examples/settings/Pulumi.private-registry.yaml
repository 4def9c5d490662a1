# Rancher's chart and images from your own registry, with an admin password of your choice.
config:
  ranchstack:layout: single
  ranchstack:versions:
    rancher: "2.14.3"
  ranchstack:cluster:
    kind: existing
  ranchstack:kubeconfig:
    secure: placeholder
  ranchstack:rancher:
    hostname: rancher.example.com
    repository: oci://registry.example.com/charts
    registry:
      host: registry.example.com
      username: rancher
    values: {useBundledSystemChart: true}
  ranchstack:registryPassword:
    secure: placeholder
  ranchstack:adminPassword:
    secure: placeholder
  ranchstack:policyExemptions:
    - rule: offsite-rancher-backups
      reason: This is an example. Before you rely on it, add the backups of Pulumi.rancher-backup.yaml.
