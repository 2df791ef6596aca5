"""The `cluster` fixture and its marker."""

import os
from collections.abc import Iterator
from typing import Any

import pytest

from .clients import aim_at
from .cluster import Cluster

_OPTIONS = ("kubernetes_version", "nodes", "controllers", "manifests", "snapshot", "programs", "flags")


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
    # A bare name that is no file of the project is looked up in PATH.
    options["programs"] = {
        image: root / path if os.path.dirname(path) or (root / path).exists() else path
        for image, path in (options.get("programs") or {}).items()
    }

    with Cluster.start(**options) as started, pytest.MonkeyPatch.context() as patch:
        aim_at(started.kubeconfig, patch)
        yield started
