installCRDs: true
crds:
  annotations: {}
  migration: {enabled: false}
logLevel: info
watchAllNamespaces: true
sourceController: {create: true}
kustomizeController: {create: true}
helmController: {create: true}
notificationController: {create: true}
imageAutomationController: {create: true}
imageReflectionController: {create: true}
