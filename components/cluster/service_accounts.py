"""Creates service accounts for pipelines, each with its own kubeconfig."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

import pulumi_kubernetes as k8s
from pulumi import ComponentResource, Output, Resource, ResourceOptions

from ..access import ClusterAccess
from ..kube import resources
from ..outputs import after
from .common import ServiceAccountSettings
from .kubeconfigs import with_user

_BUILT_IN_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease"}


@dataclass(frozen=True, kw_only=True)
class ServiceAccountsArgs:
    cluster: ClusterAccess
    accounts: Mapping[str, ServiceAccountSettings]


class ServiceAccounts(ComponentResource):
    """Service accounts, each with a long-lived token, a binding to its role and a kubeconfig."""

    kubeconfigs: dict[str, Output[str]]
    """The secret kubeconfig of each account, by its name."""

    def __init__(self, name: str, args: ServiceAccountsArgs, opts: ResourceOptions | None = None) -> None:
        super().__init__("ranchstack:index:ServiceAccounts", name, None, opts)
        self._logical, self._cluster = name, args.cluster
        self._child = resources.child_options(self, name, args.cluster)
        self._namespaces = {namespace: Output.from_input(namespace) for namespace in _BUILT_IN_NAMESPACES}
        self.kubeconfigs = {account: self._account(account, settings) for account, settings in args.accounts.items()}
        self.register_outputs({})

    def _namespace(self, namespace: str) -> Output[str]:
        if namespace not in self._namespaces:
            logical = f"{self._logical}.{namespace}"
            self._namespaces[namespace] = resources.kept_namespace(logical, namespace, self._child)
        return self._namespaces[namespace]

    def _account(self, name: str, settings: ServiceAccountSettings) -> Output[str]:
        namespace = self._namespace(settings.namespace)
        account = k8s.core.v1.ServiceAccount(
            f"{self._logical}.{name}",
            metadata={"name": name, "namespace": namespace},
            automount_service_account_token=False,
            opts=self._child,
        )
        # Kubernetes deletes a token secret whose account is not there yet.
        token = k8s.core.v1.Secret(
            f"{self._logical}.{name}.token",
            metadata={
                "name": f"{name}-token-{settings.token_serial}",
                "namespace": namespace,
                "annotations": {"kubernetes.io/service-account.name": after(name, account)},
            },
            type="kubernetes.io/service-account-token",
            opts=self._child,
        )
        bindings = self._bindings(name, after(name, account), settings)

        def kubeconfig(values: list[str]) -> str:
            user = {"token": base64.b64decode(values[1]).decode()}
            return with_user(values[0], name, user, settings.only_in[0] if settings.only_in else None)

        return Output.secret(
            after(Output.all(self._cluster.kubeconfig, token.data["token"]).apply(kubeconfig), *bindings)
        )

    def _bindings(self, name: str, account: Output[str], settings: ServiceAccountSettings) -> list[Resource]:
        role = k8s.rbac.v1.RoleRefArgs(api_group="rbac.authorization.k8s.io", kind="ClusterRole", name=settings.role)
        subjects = [k8s.rbac.v1.SubjectArgs(kind="ServiceAccount", name=account, namespace=settings.namespace)]
        # A binding's role cannot change, and a preview of its replacement would fail under the same name.
        opts = self._child.merge(ResourceOptions(delete_before_replace=True))
        logical, physical = f"{self._logical}.{name}.binding", f"ranchstack-access-{name}:{settings.role}"
        if settings.only_in is None:
            return [
                k8s.rbac.v1.ClusterRoleBinding(
                    logical, metadata={"name": physical}, role_ref=role, subjects=subjects, opts=opts
                )
            ]
        return [
            k8s.rbac.v1.RoleBinding(
                f"{logical}.{namespace}",
                metadata={"name": physical, "namespace": self._namespace(namespace)},
                role_ref=role,
                subjects=subjects,
                opts=opts,
            )
            for namespace in dict.fromkeys(settings.only_in)
        ]
