# An existing cluster. `up` pauses until someone has run the command in the output joinCommands.edge.
config:
  ranchstack:layout: single
  ranchstack:versions:
    rancher: "2.14.3"
  ranchstack:rancher:
    url: https://rancher.corp.example.com
  ranchstack:rancherToken:
    secure: placeholder
  ranchstack:downstream:
    edge:
      kind: imported
      description: Runs in the warehouse
      bindings:
        platform: {group: "okta_group://platform", role: cluster-owner}   # of the provider that this Rancher has
