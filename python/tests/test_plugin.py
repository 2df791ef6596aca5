"""The fixture as a user's tests see it. `cargo xtask interop pytest` runs these."""

import asyncio
import os
from datetime import timedelta
from pathlib import Path

import pytest
from kubernetes import client, config, watch
from kubernetes.aio import config as aio_config
from kubernetes_asyncio import config as asyncio_config

from pytest_coracle import Cluster, CoracleError

pytest_plugins = ["pytester"]
pytestmark = pytest.mark.cluster(nodes=1)

WEB = Path(__file__).parents[2] / "examples/web.yaml"


@pytest.fixture
def core(cluster):
    with config.new_client_from_config() as connection:
        yield client.CoreV1Api(connection)


def create_map(core, name):
    core.create_namespaced_config_map("default", {"metadata": {"name": name}})


@pytest.mark.parametrize("attempt", range(2))
def test_each_test_has_a_new_cluster_which_clients_find_by_themselves(cluster, core, attempt):
    assert os.environ["KUBECONFIG"] == str(cluster.kubeconfig)
    assert core.api_client.configuration.host == cluster.url
    create_map(core, "same-name")


@pytest.mark.parametrize("settings", [aio_config, asyncio_config])
def test_the_asynchronous_clients_find_it_too(cluster, settings):
    async def host():
        async with await settings.new_client_from_config() as connection:
            return connection.configuration.host

    assert asyncio.run(host()) == cluster.url


class TestBesideAnotherCluster:
    @pytest.fixture
    def cluster_options(self, monkeypatch):
        for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT_HTTPS", "HELM_KUBEAPISERVER"):
            monkeypatch.setenv(name, "other")
        monkeypatch.setattr(client.Configuration, "_default", client.Configuration(host="https://other.invalid"))
        return {}

    def test_nothing_leads_there(self, cluster):
        assert "other" not in os.environ.values()
        assert client.Configuration.get_default_copy().host != "https://other.invalid"
        assert config.list_kube_config_contexts()[1]["context"]["namespace"] == "default"


@pytest.mark.cluster(manifests=WEB)
def test_markers_add_up(cluster, core):
    cluster.settle()
    assert {pod.spec.node_name for pod in core.list_namespaced_pod("default").items} == {"coracle-1"}


@pytest.mark.cluster(nodes=0, controllers="none", flags=["--service-cluster-ip-range=10.0.0.0/24"])
def test_the_closest_marker_wins(core):
    assert core.list_node().items == core.list_service_account_for_all_namespaces().items == []
    assert core.read_namespaced_service("kubernetes", "default").spec.cluster_ip == "10.0.0.1"


def test_the_clock_takes_text_seconds_or_a_timedelta(cluster):
    before = cluster.now()
    for hour in ("1h", 3600, timedelta(hours=1)):
        cluster.advance_clock(hour)
    assert timedelta(hours=3) <= cluster.now() - before < timedelta(hours=4)
    with pytest.raises(CoracleError, match="soon"):
        cluster.advance_clock("soon")


def test_a_fault_strikes_until_it_is_cleared(cluster, core):
    fault = cluster.add_fault("500", verb="create", resource=["configmaps"], seed=2**63)
    with pytest.raises(client.ApiException, match="500"):
        create_map(core, "refused")
    assert [(each.id, each.fired) for each in cluster.faults()] == [(fault.id, 1)]
    cluster.clear_faults(fault)
    create_map(core, "accepted")
    assert cluster.faults() == []


def test_a_node_fails_and_comes_back(cluster, core):
    for change, wanted in ((cluster.fail_node, "Unknown"), (cluster.restore_node, "True")):
        change("coracle-1")
        cluster.settle()
        assert {each.type: each.status for each in core.read_node("coracle-1").status.conditions}["Ready"] == wanted


class TestForks:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster_options(tmp_path_factory):
        with Cluster.start(nodes=1, manifests=WEB) as prepared:
            options = {"snapshot": prepared.save_snapshot(tmp_path_factory.mktemp("snapshots") / "web")}
        assert not prepared.kubeconfig.parent.exists()
        return options

    @pytest.mark.parametrize("attempt", range(2))
    def test_each_starts_from_the_snapshot(self, core, attempt):
        assert core.delete_namespaced_service("web", "default").metadata.name == "web"


def test_a_cluster_that_cannot_start_says_why():
    with pytest.raises(CoracleError, match=r"cannot apply missing\.yaml"), Cluster.start(manifests="missing.yaml"):
        pass


def test_a_misspelt_option_is_answered_with_the_right_ones(pytester):
    pytester.makepyfile("import pytest\n@pytest.mark.cluster(node=1)\ndef test(cluster): ...")
    pytester.runpytest().stdout.fnmatch_lines(["*no option 'node'; use any of *nodes, *"])


def test_a_helm_test_that_never_ran_is_an_assumption(cluster, core):
    metadata = {"name": "smoke", "annotations": {"helm.sh/hook": "test"}}
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "smoke:1"}]}
    core.create_namespaced_pod("default", {"metadata": metadata, "spec": spec})
    cluster.settle()
    assert [(it.kind, it.namespace, it.name) for it in cluster.assumptions()] == [("Hook", "default", "smoke")]
    assert cluster.command("assumptions").startswith("Hook default/smoke is taken to have succeeded")


@pytest.mark.cluster(programs={"shell": "/bin/sh"})
def test_a_program_really_runs_and_its_account_has_a_report(cluster, core):
    spec = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "shell:1", "args": ["-c", "exit 3"]}]}
    core.create_namespaced_pod("default", {"metadata": {"name": "job"}, "spec": spec})
    events = watch.Watch().stream(core.list_namespaced_pod, "default", timeout_seconds=60)
    failed = next(event["object"] for event in events if event["object"].status.phase == "Failed")
    assert failed.status.container_statuses[0].state.terminated.exit_code == 3
    assert cluster.permissions("default")["refused"] == []
