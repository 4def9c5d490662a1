# yaml-language-server: $schema=ranchstack.schema.json
# Every layer in one stack, named dev. It uses the accounts that the shell points at.
config:
  ranchstack:layout: single
  ranchstack:disposable: true
  ranchstack:versions:
    kubernetes: "1.35"
    traefik: "39.0.9"
    rancher: "2.14.3"
    downstream: "v1.34.9+rke2r1"
    flux: "2.18.3"
  ranchstack:backups:
    region: us-east-1
    intervalHours: 6
    retention: 21
  ranchstack:cluster:
    kind: aks
    location: eastus2
  ranchstack:rancher:
    hostname: rancher.dev.example.com
    tls:
      source: generated
  ranchstack:downstream:
    apps:
      bindings:
        deploy: {userId: u-abc12, role: cluster-owner}
  ranchstack:gitops:
    apps:
      flux:
        url: ssh://git@git.example.com/platform/fleet
        branch: main
        path: clusters/dev/apps
        knownHosts: |
          git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBk1coxWuM+XXKDoMbmlXMr3gotHT9mVVFNDrzzfSO9v
