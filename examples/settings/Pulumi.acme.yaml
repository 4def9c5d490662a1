# Rancher with a Route53 record and a certificate from Let's Encrypt, whose challenges a new IAM user answers.
config:
  ranchstack:layout: single
  ranchstack:aws:
    accountId: "123456789012"
  ranchstack:versions:
    rancher: "2.14.3"
    certManager: "1.21.1"
  ranchstack:cluster:
    kind: existing
  ranchstack:kubeconfig:
    secure: placeholder
  ranchstack:rancher:
    hostname: rancher.example.com
    dns:
      zoneId: Z0123456789ABCDEFGHIJ
    tls:
      source: acme
      email: platform@example.com
  ranchstack:policyExemptions:
    - rule: offsite-rancher-backups
      reason: This is an example. Before you rely on it, add the backups of Pulumi.rancher-backup.yaml.
