"""Keeping a test's clients away from any other cluster."""

import os
import sys
from pathlib import Path

import pytest

# How the names of the variables start that lead a client past KUBECONFIG. `coracle run` has the same list.
_OTHER_CLUSTER = (
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "KUBERNETES_PORT",
    "KUBERNETES_MASTER",
    "KUBERNETES_AUTH_",
    "KUBERNETES_CERTS_",
    "HELM_KUBEAPISERVER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
    "KUBE_CONFIG_PATH",
    "KUBE_CTX",
    "KUBE_HOST",
    "KUBE_TOKEN",
    "K8S_AUTH_",
)


def aim_at(kubeconfig: Path, patch: pytest.MonkeyPatch) -> None:
    """Makes this the cluster that a client finds by itself, until the patch is undone."""
    patch.setenv("KUBECONFIG", str(kubeconfig))
    patch.setenv("KUBECACHEDIR", str(kubeconfig.with_name("cache")))
    for name in [name for name in os.environ if name.startswith(_OTHER_CLUSTER)]:
        patch.delenv(name)

    # The official client, its `aio` part, kubernetes_asyncio, and copies of them in other packages.
    for name, module in list(sys.modules.items()):
        if not any(part.startswith("kubernetes") for part in name.split(".")):
            continue
        contents = getattr(module, "__dict__", {})
        # They read KUBECONFIG once, on import.
        if "KUBE_CONFIG_DEFAULT_LOCATION" in contents:
            patch.setattr(module, "KUBE_CONFIG_DEFAULT_LOCATION", str(kubeconfig))
        # And they keep whichever cluster was loaded last.
        if name.endswith(".client.configuration") and hasattr(contents.get("Configuration"), "_default"):
            patch.setattr(contents["Configuration"], "_default", None)
