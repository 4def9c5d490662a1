# Encrypted backups of Rancher's own data, twice a day. Parameter Store keeps their key.
config:
  ranchstack:layout: single
  ranchstack:aws:
    accountId: "123456789012"
  ranchstack:versions:
    rancher: "2.14.3"
    rancherBackup: "109.0.1+up10.0.1"
  ranchstack:backups:
    region: us-east-1
  ranchstack:cluster:
    kind: existing
  ranchstack:kubeconfig:
    secure: placeholder
  ranchstack:rancher:
    hostname: rancher.example.com
    backup:
      intervalHours: 12
      retention: 14
