"""The `cluster` fixture and its marker."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import pytest

from .cluster import Cluster

_OPTIONS = ("nodes", "controllers", "manifests", "snapshot", "flags")
# These read KUBECONFIG once, on import. Left alone, they would aim a test at the developer's own cluster.
_CLIENT_SETTINGS = ("kubernetes.config", "kubernetes_asyncio.config")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"cluster({', '.join(_OPTIONS)}): options for Coracle's cluster fixture")


@pytest.fixture
def cluster_options() -> dict[str, Any]:
    """The `cluster` fixture's options where no marker sets them. Override it to give a snapshot made at run time."""
    return {}


@pytest.fixture
def cluster(request: pytest.FixtureRequest, cluster_options: dict[str, Any]) -> Iterator[Cluster]:
    """A new Kubernetes cluster for this test alone, which KUBECONFIG names while the test runs."""
    options = dict(cluster_options)
    for marker in reversed(list(request.node.iter_markers("cluster"))):
        if marker.args:
            pytest.fail("the cluster marker takes only keywords, as in cluster(nodes=1)", pytrace=False)
        options |= marker.kwargs
    if unknown := sorted(options.keys() - _OPTIONS):
        pytest.fail(f"a cluster has no option {unknown[0]!r}; use any of {', '.join(_OPTIONS)}", pytrace=False)

    root, manifests = request.config.rootpath, options.get("manifests") or []
    options["manifests"] = [
        root / path for path in ([manifests] if isinstance(manifests, str | os.PathLike) else manifests)
    ]
    if options.get("snapshot") is not None:
        options["snapshot"] = root / options["snapshot"]

    with Cluster.start(**options) as started, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(started.kubeconfig))
        patch.setenv("KUBECACHEDIR", str(started.kubeconfig.with_name("cache")))
        # With these, a test run inside a Pod would prefer the cluster around it.
        for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
            patch.delenv(name, raising=False)
        for package in _CLIENT_SETTINGS:
            for module in filter(None, map(sys.modules.get, (package, f"{package}.kube_config"))):
                patch.setattr(module, "KUBE_CONFIG_DEFAULT_LOCATION", str(started.kubeconfig), raising=False)
        yield started
