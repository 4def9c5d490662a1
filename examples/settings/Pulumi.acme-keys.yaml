# Another ACME server, and temporary AWS keys for its challenges. The deployment itself needs no AWS account.
config:
  ranchstack:layout: single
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
      record: false
    tls:
      source: acme
      email: platform@example.com
      server: https://acme.example.com/directory
      credentials: keys
      certManager:
        values: {dns01RecursiveNameserversOnly: true}
  ranchstack:acmeAccessKey:
    secure: placeholder
  ranchstack:acmeSecretKey:
    secure: placeholder
  ranchstack:acmeSessionToken:
    secure: placeholder
  ranchstack:policyExemptions:
    - rule: offsite-rancher-backups
      reason: This is an example. Before you rely on it, add the backups of Pulumi.rancher-backup.yaml.
