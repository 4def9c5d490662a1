# yaml-language-server: $schema=../ranchstack.schema.json
# Every environment includes this file. `ranchstack config ENV` prints the result.
config:
  ranchstack:templates:
    downstream:
      standard:
        bindings:
          deploy: {userId: u-abc12, role: cluster-owner}
    gitops:
      fleet:
        flux:
          url: ssh://git@git.example.com/platform/fleet
          branch: main
          path: clusters/${ranchstack:environment}/${ranchstack:cluster}
          knownHosts: |
            git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBk1coxWuM+XXKDoMbmlXMr3gotHT9mVVFNDrzzfSO9v
