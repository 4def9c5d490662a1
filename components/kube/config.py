"""Parses a kubeconfig without quoting it in an error."""

from lightkube.config.kubeconfig import KubeConfig, SingleConfig

from ..reading import load_yaml


def current_context(kubeconfig: str) -> SingleConfig:
    try:
        document = load_yaml(kubeconfig)
    except ValueError as error:
        raise ValueError(f"this is not the text of a kubeconfig: {error}") from None
    try:
        context = KubeConfig.from_dict(document).get()
    except Exception:  # the library's messages may quote the text, which is secret
        context = None
    if context is None:
        raise ValueError(
            "this is not the text of a kubeconfig with a current context. "
            "`kubectl config view --minify --flatten` prints one."
        )
    return context
