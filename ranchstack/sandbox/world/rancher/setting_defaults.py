"""Lists the settings of Rancher 2.15, with the defaults of those that are commonly changed."""

_SYSTEM_NAMESPACES = """
    calico-apiserver calico-system cattle-alerting cattle-capi-system cattle-csp-adapter-system cattle-elemental-system
    cattle-fleet-local-system cattle-fleet-system cattle-global-data cattle-global-nt cattle-impersonation-system
    cattle-istio cattle-local-user-passwords cattle-logging cattle-oidc-client-secrets cattle-oidc-codes
    cattle-prometheus cattle-scc-system cattle-system cattle-telemetry-system cattle-tokens cattle-turtles-system
    cert-manager ingress-nginx kube-node-lease kube-public kube-system rancher-operator-system security-scan
    tigera-operator
"""
_COMMON = {
    "agent-tls-mode": "strict",
    "auth-token-max-ttl-minutes": "129600",
    "auth-user-info-max-age-seconds": "3600",
    "auth-user-info-resync-cron": "0 0 * * *",
    "auth-user-session-idle-ttl-minutes": "960",
    "auth-user-session-ttl-minutes": "960",
    "crt-default-grace-period-minutes": "180",
    "crt-default-ttl-minutes": "43200",
    "delete-machine-on-failure-after": "0s",
    "first-login": "true",
    "hide-local-cluster": "false",
    "imported-cluster-version-management": "true",
    "ingress-ip-domain": "sslip.io",
    "kubeconfig-default-token-ttl-minutes": "43200",
    "kubeconfig-generate-token": "true",
    "password-min-length": "12",
    "system-catalog": "external",
    "system-namespaces": ",".join(_SYSTEM_NAMESPACES.split()),
    "tls-min-version": "1.2",
    "ui-banners": "{}",
    "ui-community-links": "true",
    "ui-content-enabled": "true",
    "ui-default-landing": "vue",
    "ui-offline-preferred": "dynamic",
    "ui-pl": "rancher",
    "ui-preferred": "vue",
    "user-retention-dry-run": "false",
}
# These have no default, or one that nothing here reads.
_OTHERS = """
    agent-image agent-rollout-timeout aks-operator-version aks-refresh ali-operator-version alibaba-refresh api-host
    api-ui-version auth-image auth-password-requirements-description authorization-cache-ttl-seconds
    authorization-deny-cache-ttl-seconds azure-group-cache-size cacerts chart-default-branch chart-default-url
    cli-url-darwin cli-url-linux cli-url-windows cli-version cluster-agent-default-affinity
    cluster-agent-default-pod-disruption-budget cluster-agent-default-priority-class cluster-autoscaler-chart-repository
    cluster-autoscaler-image cluster-controller-start-count cluster-template-enforcement config-map-name
    csi-proxy-agent-url csi-proxy-agent-version csp-adapter-min-version delete-inactive-user-after
    disable-default-proxy-endpoints disable-inactive-user-after display-add-extension-repos-banner eks-operator-version
    eks-refresh eks-refresh-cron engine-install-url engine-iso-url engine-newest-version engine-supported-range
    eula-agreed expire-scim-tokens-after fleet-agent-default-affinity fleet-agent-default-pod-disruption-budget
    fleet-agent-default-priority-class fleet-default-workspace-name fleet-min-version fleet-version github-proxy-api-url
    gke-operator-version gke-refresh global-registry-enabled has-support helm-max-history helm-version ignore-node-name
    imported-cluster-day2-ops-enabled initial-docker-root-dir install-uuid internal-cacerts internal-server-url
    jailer-timeout k3s-based-upgrader-uninstall-concurrency k3s-default-version k8s-version k8s-version-to-images
    k8s-version-to-service-options k8s-versions-current k8s-versions-deprecated kdm-branch kev2-operators
    machine-provision-image machine-provision-image-pull-policy machine-version max-ui-plugin-file-byte-size namespace
    no-default-admin partner-chart-default-branch partner-chart-default-url peer-service public-api-body-limit
    rancher-turtles-version rancher-webhook-version remotedialer-proxy-version rke-metadata-config
    rke2-chart-default-branch rke2-chart-default-url rke2-default-version rke2-provisioning-prime-default
    rotate-certs-if-expiring-in-days s3-bucket-check-timeout scc-operator-image server-image server-url server-version
    server-version-type shell-image skip-helm-index-filtering skip-hosted-cluster-chart-installation
    sql-cache-gc-interval sql-cache-gc-keep-count system-agent-install-script system-agent-installer-image
    system-agent-installer-token-long-ttl system-agent-installer-token-short-ttl
    system-agent-installer-token-ttl-enabled system-agent-upgrade-image system-agent-upgrader-install-concurrency
    system-agent-version system-default-registry system-default-registry-pull-secrets
    system-feature-chart-refresh-seconds system-managed-charts-operation-timeout system-upgrade-controller-chart-version
    tls-ciphers tls-internal-cn-allowed-services ui-banner-dark ui-banner-footer ui-banner-header ui-banner-light
    ui-banner-login-consent ui-brand ui-content-endpoint ui-custom-links ui-dashboard-harvester-legacy-plugin
    ui-dashboard-index ui-dashboard-path ui-extensions ui-favicon ui-feedback-form ui-issues
    ui-k8s-default-version-range ui-k8s-supported-versions-range ui-link-color ui-login-background-dark
    ui-login-background-light ui-logo-dark ui-logo-light ui-performance ui-primary-color ui-theme unprivileged-jail-user
    user-last-login-default user-retention-cron whitelist-domain whitelist-envvars wins-agent-install-script
    wins-agent-upgrade-image wins-agent-version
"""

DEFAULTS = dict(sorted((dict.fromkeys(_OTHERS.split(), "") | _COMMON).items()))
