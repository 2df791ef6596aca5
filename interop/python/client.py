"""Checks that the official Python client, whose models refuse a reply that lacks a required field, can do its work."""

from http import HTTPStatus

from kubernetes import client, config, dynamic, watch

NAMESPACE = "default"


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"{what}: found {found!r}, wanted {wanted!r}")


def read_discovery() -> None:
    version = client.VersionApi().get_code()
    expect("version", (version.major, version.minor), ("1", "34"))
    expect("core versions", client.CoreApi().get_api_versions().versions, ["v1"])
    expect("has apps", "apps" in [group.name for group in client.ApisApi().get_api_versions().groups], True)
    deployments = dynamic.DynamicClient(client.ApiClient()).resources.get(api_version="apps/v1", kind="Deployment")
    expect("plural", deployments.name, "deployments")


def list_watch_and_patch(core: client.CoreV1Api) -> None:
    for name in ("a", "b", "c"):
        metadata = client.V1ObjectMeta(name=name, labels={"set": "letters"})
        core.create_namespaced_config_map(NAMESPACE, client.V1ConfigMap(metadata=metadata, data={"color": "red"}))
    letters = {"namespace": NAMESPACE, "label_selector": "set=letters"}
    first = core.list_namespaced_config_map(**letters, limit=2)
    second = core.list_namespaced_config_map(**letters, limit=2, _continue=first.metadata._continue)
    expect("pages", [[item.metadata.name for item in page.items] for page in (first, second)], [["a", "b"], ["c"]])

    core.patch_namespaced_config_map("a", NAMESPACE, {"data": {"color": "green"}})
    core.patch_namespaced_config_map("b", NAMESPACE, [{"op": "replace", "path": "/data/color", "value": "blue"}])
    core.delete_namespaced_config_map("c", NAMESPACE, propagation_policy="Background")
    since = first.metadata.resource_version
    events = watch.Watch().stream(core.list_namespaced_config_map, **letters, resource_version=since, timeout_seconds=1)
    seen = [(event["type"], event["object"].metadata.name, event["object"].data["color"]) for event in events]
    expect("events", seen, [("MODIFIED", "a", "green"), ("MODIFIED", "b", "blue"), ("DELETED", "c", "red")])

    try:
        core.read_namespaced_config_map("c", NAMESPACE)
    except client.ApiException as error:
        expect("status of a deleted object", error.status, HTTPStatus.NOT_FOUND)
    else:
        raise SystemExit("a deleted object is still there")


def run_a_pod(core: client.CoreV1Api) -> None:
    spec = client.V1PodSpec(containers=[client.V1Container(name="main", image="web:1")])
    core.create_namespaced_pod(NAMESPACE, client.V1Pod(metadata=client.V1ObjectMeta(name="web"), spec=spec))
    events = watch.Watch().stream(core.list_namespaced_pod, NAMESPACE, timeout_seconds=60)
    running = next((event["object"] for event in events if event["object"].status.phase == "Running"), None)
    if running is None:
        raise SystemExit("the Pod never ran")
    expect("on a node", running.spec.node_name in [node.metadata.name for node in core.list_node().items], True)


if __name__ == "__main__":
    config.load_kube_config()
    read_discovery()
    list_watch_and_patch(client.CoreV1Api())
    run_a_pod(client.CoreV1Api())
