"""An operator on kopf. It keeps a Deployment for each Site, and lists the Site in kube-public.

The Deployment is owned, so the garbage collector removes it. The listing is in another namespace, where ownership
cannot reach, so a finalizer does.
"""

from typing import Any

import kopf
from kubernetes import client

APPLY = {"field_manager": "site-operator", "force": True, "_content_type": "application/apply-patch+yaml"}


@kopf.on.create("example.com", "sites")
@kopf.on.update("example.com", "sites")
def bring_up(body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
    name, namespace, image = body.meta.name, body.meta.namespace, body.spec["image"]
    listing = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"image": image}}
    client.CoreV1Api().patch_namespaced_config_map(f"{namespace}.{name}", "kube-public", listing, **APPLY)

    labels = {"example.com/site": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "site", "image": image}]}}
    spec = {"replicas": body.spec.get("replicas", 1), "selector": {"matchLabels": labels}, "template": template}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}
    kopf.append_owner_reference(deployment)
    client.AppsV1Api().patch_namespaced_deployment(name, namespace, deployment, **APPLY)
    patch.status["observedGeneration"] = body.meta["generation"]


@kopf.on.delete("example.com", "sites")
def clean_up(body: kopf.Body, **_: Any) -> None:
    only = f"metadata.name={body.meta.namespace}.{body.meta.name}"
    client.CoreV1Api().delete_collection_namespaced_config_map("kube-public", field_selector=only)
