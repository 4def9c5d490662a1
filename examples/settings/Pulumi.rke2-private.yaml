# RKE2 in existing subnets, with nothing that faces the internet. `up` must run where it can reach the VPC.
config:
  ranchstack:layout: single
  ranchstack:aws:
    accountId: "123456789012"
  ranchstack:versions:
    kubernetes: "v1.34.9+rke2r1"
    rancher: "2.14.3"
  ranchstack:backups:
    region: eu-west-1
  ranchstack:cluster:
    kind: rke2
    region: eu-west-1
    network:
      kind: existing
      privateSubnetIds: [subnet-0aaaaaaaaaaaaaaa1, subnet-0aaaaaaaaaaaaaaa2, subnet-0aaaaaaaaaaaaaaa3]
    servers:
      instanceType: m7g.xlarge
      architecture: arm64
    api:
      private: true
      allowedCidrs: [10.0.0.0/8]
    ingress:
      controller: ingress-nginx
      internal: true
      allowedCidrs: [10.0.0.0/8]
  ranchstack:rancher:
    hostname: rancher.internal.example.com
    tls:
      source: generated
