"""Installs cert-manager's Helm release."""

from pulumi import Output, Resource, ResourceOptions

from ...kube import resources
from ...kube.values import Values, merge
from ...outputs import after
from ..values import digest, extended
from .access import AcmeArgs
from .settings import CertManagerSettings

NAMESPACE = "cert-manager"
_REPOSITORY = "https://charts.jetstack.io"
_TEMPORARY_KEYS = "route53-temporary-keys"


def cert_manager(name: str, settings: CertManagerSettings, args: AcmeArgs, child: ResourceOptions) -> Resource:
    namespace = resources.kept_namespace(f"{name}.cert-manager", NAMESPACE, child)
    # The CRDs outlive the release: deleting them would delete every team's certificates.
    values: Values = settings.over({"crds": {"enabled": True, "keep": True}}, args.secret_values)
    if args.issuer_keys is None:
        values = extended(values, "extraArgs", ["--issuer-ambient-credentials"])
    if args.keys and args.keys.session_token is not None:
        variables = {
            "AWS_ACCESS_KEY_ID": Output.secret(args.keys.access_key),
            "AWS_SECRET_ACCESS_KEY": Output.secret(args.keys.secret_key),
            "AWS_SESSION_TOKEN": Output.secret(args.keys.session_token),
        }
        namespace = after(namespace, resources.secret(name, _TEMPORARY_KEYS, namespace, variables, child))
        references = [
            {"name": key, "valueFrom": {"secretKeyRef": {"name": _TEMPORARY_KEYS, "key": key}}} for key in variables
        ]
        # A running pod never sees its variables change.
        restart = {"podAnnotations": {"ranchstack/keys-sha256": digest(Output.concat(*variables.values()))}}
        values = merge(extended(values, "extraEnv", references), restart)
    # Helm waits, because the webhook must answer before an Issuer can be created.
    return resources.release(
        name,
        chart="cert-manager",
        repository=settings.repository or _REPOSITORY,
        version=f"v{args.cert_manager_version}",
        namespace=namespace,
        values=values,
        opts=child,
    )
