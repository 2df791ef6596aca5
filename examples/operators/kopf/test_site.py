from functools import partial
from pathlib import Path

import pytest
from kopf.testing import KopfRunner
from kubernetes import client, config, watch

HERE = Path(__file__).parent
SITES = ("example.com", "v1", "default", "sites")

pytestmark = pytest.mark.cluster(manifests=HERE.parent / "crd.yaml")


@pytest.fixture
def sites(cluster):
    """The API of Sites, with the operator running."""
    config.load_kube_config()
    with KopfRunner(["run", "--standalone", "--all-namespaces", str(HERE / "site_operator.py")]) as runner:
        yield client.CustomObjectsApi()
    assert runner.exception is None


def wait_for(sites, holds, **since):
    events = watch.Watch().stream(sites.list_namespaced_custom_object, *SITES, timeout_seconds=120, **since)
    assert any(holds(event) for event in events)


def is_reconciled(event):
    return event["object"].get("status", {}).get("observedGeneration") == 1


def create_blog(sites):
    site = {"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": "blog"}}
    sites.create_namespaced_custom_object(*SITES, site | {"spec": {"image": "nginx:1.27", "replicas": 2}})
    wait_for(sites, is_reconciled)


def test_a_site_gets_running_pods_and_takes_everything_with_it(cluster, sites):
    core = client.CoreV1Api()
    listings = partial(core.list_namespaced_config_map, "kube-public", field_selector="metadata.name=default.blog")
    create_blog(sites)
    cluster.settle()
    assert [pod.status.phase for pod in core.list_namespaced_pod("default").items] == ["Running", "Running"]
    assert [listing.data for listing in listings().items] == [{"image": "nginx:1.27"}]

    terminating = sites.delete_namespaced_custom_object(*SITES, "blog")["metadata"]
    wait_for(sites, lambda event: event["type"] == "DELETED", resource_version=terminating["resourceVersion"])
    cluster.settle()
    assert core.list_namespaced_pod("default").items == listings().items == []


def test_a_site_comes_up_though_the_server_refuses_the_operators_first_write(cluster, sites):
    cluster.add_fault("500", verb="patch", resource="sites", count=1)
    create_blog(sites)
    assert [fault.fired for fault in cluster.faults()] == [1]
