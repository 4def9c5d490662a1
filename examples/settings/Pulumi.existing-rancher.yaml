# Clusters on a Rancher that you have, with snapshots in a bucket that you have. It needs no cloud account.
config:
  ranchstack:layout: single
  ranchstack:versions:
    rancher: "2.14.3"
    downstream: "v1.34.9+rke2r1"
  ranchstack:rancher:
    url: https://rancher.corp.example.com
  ranchstack:rancherToken:
    secure: placeholder
  ranchstack:backups:
    kind: existing
    endpoint: s3.example.com:9000
    bucket: snapshots
    folder: etcd/prod
    intervalHours: 12
    retention: 14
  ranchstack:backupAccessKey:
    secure: placeholder
  ranchstack:backupSecretKey:
    secure: placeholder
  ranchstack:downstream:
    apps:
      description: Customer-facing applications
      authorizedEndpoint:
        fqdn: apps.k8s.example.com
      ingress: traefik
      upgrades:
        maxUnavailableWorkers: 20%
        drain: true
        deleteLocalData: true
        drainTimeoutSeconds: 300
      extraArgs:
        kubelet: {max-pods: 150}
        kubeProxy: {metrics-bind-address: "0.0.0.0:10249"}
        apiServer: {event-ttl: 4h}
        controllerManager: {terminated-pod-gc-threshold: 1000}
        scheduler: {profiling: false}
      network:
        clusterCidr: 10.60.0.0/16
        serviceCidr: 10.61.0.0/16
        nodeLocalDns: 169.254.20.10
      auditLog:
        maxAgeDays: 90
      bindings:
        owner: {userId: u-abc12, role: cluster-owner}
        support: {username: support}
        platform: {group: "okta_group://platform", role: cluster-owner}   # of the provider that this Rancher has
        deploy: {localUser: apps-deploy, role: cluster-owner}
  ranchstack:policyExemptions:
    - rule: kept-server-tokens
      reason: With no cloud account there is no token store, so we copy the output serverTokens to our own vault.
