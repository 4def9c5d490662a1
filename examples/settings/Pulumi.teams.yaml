# Sign-in with Okta, a custom role, and a project on every cluster that has the label tier: prod.
config:
  ranchstack:layout: single
  ranchstack:versions:
    rancher: "2.14.3"
  ranchstack:rancher:
    url: https://rancher.corp.example.com
    auth:
      kind: oidc
      issuer: https://example.okta.com
      clientId: 0oa1b2c3d4e5f6g7h8i9
      scopes: [openid, profile, email, groups]
    globalBindings:
      admins: {group: "genericoidc_group://platform", role: admin}
    roles:
      deployer:
        context: project
        inherits: [read-only]
        rules:
          - {apiGroups: [apps], resources: [deployments], verbs: [patch]}
    settings:
      auth-user-session-ttl-minutes: 480
  ranchstack:rancherToken:
    secure: placeholder
  ranchstack:authClientSecret:
    secure: placeholder
  ranchstack:downstream:
    east:
      kind: imported
      labels: {tier: prod}
  ranchstack:projects:
    payments:
      clusterLabels: {tier: prod}
      members:
        developers: {group: "genericoidc_group://payments"}
        on-call: {group: "genericoidc_group://on-call", role: deployer}
      quota: {limitsCpu: 16, limitsMemory: 64Gi}
      namespaceQuota: {limitsCpu: 4, limitsMemory: 16Gi}
      defaultLimits: {limitsCpu: 500m, limitsMemory: 512Mi}
      namespaces:
        payments: {podSecurity: restricted}
