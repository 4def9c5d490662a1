# One cluster on a Rancher that you have. __main__.py adds to both layers.
config:
  ranchstack:layout: single
  ranchstack:disposable: true
  ranchstack:versions:
    rancher: "2.14.3"
  ranchstack:rancher:
    url: https://rancher.corp.example.com
  ranchstack:rancherToken:
    secure: placeholder
  ranchstack:downstream:
    edge:
      kind: imported
