# An RKE1 cluster, for a team that is still on Rancher 2.11.
# The sandbox creates it only with a provider that you supply: see docs/sandbox.md.
config:
  ranchstack:layout: single
  ranchstack:versions:
    rancher: "2.11.3"
  ranchstack:rancher:
    url: https://rancher.legacy.example.com
  ranchstack:rancherToken:
    secure: placeholder
  ranchstack:backups:
    kind: existing
    region: eu-west-1
    bucket: example-etcd-snapshots
  ranchstack:backupAccessKey:
    secure: placeholder
  ranchstack:backupSecretKey:
    secure: placeholder
  ranchstack:downstream:
    legacy:
      kind: rke1
      kubernetesVersion: "v1.32.6-rancher1-1"
      description: Until its workloads have moved to RKE2
      authorizedEndpoint:
        fqdn: legacy.k8s.example.com
      cloudProvider: external
      upgrades: {drain: true, force: true}
      extraArgs:
        kubelet: {max-pods: 150}
      network:
        serviceCidr: 10.61.0.0/16
        nodeLocalDns: 169.254.20.10
      bindings:
        deploy: {userId: u-abc12, role: cluster-owner}
  ranchstack:policyExemptions:
    - rule: no-end-of-life
      reason: Its workloads are being moved to RKE2.
