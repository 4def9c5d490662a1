# Rancher on three RKE2 servers in a new VPC, with etcd snapshots in S3.
config:
  ranchstack:layout: single
  ranchstack:aws:
    accountId: "123456789012"
  ranchstack:versions:
    kubernetes: "v1.34.9+rke2r1"
    rancher: "2.14.3"
  ranchstack:backups:
    region: us-east-1
  ranchstack:cluster:
    kind: rke2
    region: us-east-1
    api:
      allowedCidrs: [203.0.113.0/24]  # must include the address of the machine that runs `up`
  ranchstack:rancher:
    hostname: rancher.example.com
    tls:
      source: generated
