# A cluster whose machines Rancher creates on EC2.
config:
  ranchstack:layout: single
  ranchstack:versions:
    rancher: "2.14.3"
    downstream: "v1.34.9+rke2r1"
  ranchstack:rancher:
    url: https://rancher.corp.example.com
  ranchstack:rancherToken:
    secure: placeholder
  ranchstack:nodeAccessKey:
    secure: placeholder
  ranchstack:nodeSecretKey:
    secure: placeholder
  ranchstack:downstream:
    batch:
      nodes:
        kind: ec2
        region: us-east-1
        vpcId: vpc-0123456789abcdef0
        subnets:
          - {id: subnet-0123456789abcdef1, zone: us-east-1a}
          - {id: subnet-0123456789abcdef2, zone: us-east-1b}
          - {id: subnet-0123456789abcdef3, zone: us-east-1c}
        securityGroups: [batch-nodes]
        ami: ami-0123456789abcdef0
        tags: {team: data}
        pools:
          servers: {roles: [etcd, controlPlane], count: 3}
          workers: {roles: [worker], count: 4, instanceType: m6i.xlarge, diskGib: 100}
  ranchstack:policyExemptions:
    - rule: offsite-snapshots
      reason: This is an example. Before you rely on it, add the bucket of Pulumi.existing-rancher.yaml.
