"""An operator on kopf. It keeps a Deployment for each Site, and lists the Site in kube-public.

The Deployment is owned, so the garbage collector removes it. The listing is in another namespace, where ownership
cannot reach, so a finalizer does.
"""

from collections.abc import Callable
from typing import Any

import kopf
from kubernetes import client


def create_or_patch(create: Callable[..., Any], patch: Callable[..., Any], namespace: str, body: Any) -> None:
    try:
        create(namespace, body)
    except client.ApiException as refusal:
        if refusal.status != 409:
            raise
        patch(body["metadata"]["name"], namespace, body)


@kopf.on.create("example.com", "sites")
@kopf.on.update("example.com", "sites")
def bring_up(body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
    core, apps = client.CoreV1Api(), client.AppsV1Api()
    name, namespace, image = body.meta["name"], body.meta["namespace"], body.spec["image"]
    listing = {"metadata": {"name": f"{namespace}.{name}"}, "data": {"image": image}}
    create_or_patch(core.create_namespaced_config_map, core.patch_namespaced_config_map, "kube-public", listing)

    labels = {"example.com/site": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "site", "image": image}]}}
    spec = {"replicas": body.spec.get("replicas", 1), "selector": {"matchLabels": labels}, "template": template}
    deployment = {"metadata": {"name": name}, "spec": spec}
    kopf.append_owner_reference(deployment)
    create_or_patch(apps.create_namespaced_deployment, apps.patch_namespaced_deployment, namespace, deployment)
    patch.status["observedGeneration"] = body.meta["generation"]


@kopf.on.delete("example.com", "sites")
def clean_up(body: kopf.Body, **_: Any) -> None:
    only = f"metadata.name={body.meta.namespace}.{body.meta.name}"
    client.CoreV1Api().delete_collection_namespaced_config_map("kube-public", field_selector=only)
