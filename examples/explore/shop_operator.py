"""An operator for `coracle explore` to find bugs in. It is correct, unless its arguments name some of BUGS.

A Shop gets a random password in two Secrets, a Deployment, a Service, a Job that runs once, some worker Pods, and a
listing in kube-public, which a finalizer removes.
"""

import base64
import datetime
import os
import queue
import secrets
import sys
import threading
import time

from kube import Client, Informer, Object, Refused, key, path

BUGS = {
    "cached-count": "counts its workers in a cache that may lag",
    "delete-by-name": "deletes the Deployment of its Shop's name, whoever owns it now",
    "done-too-early": "records a generation as done before doing it",
    "fight": "removes the annotation that the Deployment controller keeps adding",
    "generated-job": "creates its Job under a generated name, and then records that it has",
    "hot-status": "writes the time into the status whenever the Shop changes",
    "ignores-terminating": "goes on making dependents for a Shop that is being deleted",
    "late-finalizer": "makes the listing before it adds the finalizer",
    "new-password": "makes up a new password each time it starts",
    "no-owner": "gives its Service no owner",
    "no-retry": "forgets a reconcile that has failed",
    "optional-field": "takes the greeting for granted",
    "split-password": "makes up a password for whichever Secret is missing",
    "steals": "makes itself the controller of whatever has the right name",
    "strict-cleanup": "fails for ever if the listing has already gone",
    "trusts-name": "takes whatever has the right name for its own, and does not watch it",
}
FINALIZER = "example.com/listing"

bugs = set(sys.argv[1:])
client = Client()
work: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
refreshed: set[str] = set()


class NotYet(Exception):
    """Something is in the way, and may go."""


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def controller(item: Object) -> Object:
    owners: list[Object] = item["metadata"].get("ownerReferences", [])
    return next((owner for owner in owners if owner.get("controller")), {})


def owned_by(shop: Object, **metadata: object) -> Object:
    name, uid = shop["metadata"]["name"], shop["metadata"]["uid"]
    owner = {"apiVersion": "example.com/v1", "kind": "Shop", "name": name, "uid": uid}
    return {"ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}], **metadata}


def ensure(shop: Object, resource: str, suffix: str, content: Object) -> Object:
    """Creates a dependent if it is missing, and returns it."""
    namespace, name = key(shop)
    metadata = owned_by(shop, name=name + suffix)
    if resource == "services" and "no-owner" in bugs:
        del metadata["ownerReferences"]
    url = path(resource, namespace, name + suffix)
    found = client.unless_missing("GET", url)
    if found is None:
        return client.send("POST", path(resource, namespace), {"metadata": metadata} | content)
    is_trusted = "trusts-name" in bugs or not metadata.get("ownerReferences")
    if is_trusted or controller(found).get("uid") == shop["metadata"]["uid"]:
        return found
    if "steals" in bugs:
        return client.send("PATCH", url, {"metadata": metadata})
    raise NotYet(f"{resource} {name}{suffix} belongs to another")


def pod_spec(shop: Object, restart_policy: str = "Always") -> Object:
    return {"restartPolicy": restart_policy, "containers": [{"name": "main", "image": shop["spec"]["image"]}]}


def keep_password(shop: Object) -> None:
    fresh = {"data": {"password": base64.b64encode(secrets.token_hex(12).encode()).decode()}}
    stored = ensure(shop, "secrets", "-server", fresh)
    ensure(shop, "secrets", "-client", fresh if "split-password" in bugs else {"data": stored["data"]})
    if "new-password" in bugs and shop["metadata"]["uid"] not in refreshed:
        namespace, name = key(shop)
        for suffix in ("-server", "-client"):
            client.send("PATCH", path("secrets", namespace, name + suffix), fresh)
        refreshed.add(shop["metadata"]["uid"])


def keep_deployment(shop: Object) -> Object:
    labels = {"example.com/shop": shop["metadata"]["name"]}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(shop)}
    found = ensure(shop, "deployments", "", {"spec": {"selector": {"matchLabels": labels}, "template": template}})
    container = found["spec"]["template"]["spec"]["containers"][0]
    has_strange_notes = "fight" in bugs and found["metadata"].pop("annotations", None)
    if has_strange_notes or container["image"] != shop["spec"]["image"]:
        container["image"] = shop["spec"]["image"]
        found = client.send("PUT", path("deployments", *key(shop)), found)
    ensure(shop, "services", "", {"spec": {"selector": labels, "ports": [{"port": 80}]}})
    return found


def keep_workers(shop: Object) -> None:
    namespace, name = key(shop)
    if "cached-count" in bugs:
        pods = list(informers["pods"].objects.values())
    else:
        pods = client.send("GET", f"{path('pods', namespace)}?labelSelector=example.com/worker-of={name}")["items"]
    alive = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    workers = [pod for pod in alive if controller(pod).get("uid") == shop["metadata"]["uid"]]
    metadata = owned_by(shop, generateName=f"{name}-worker-", labels={"example.com/worker-of": name})
    spec = {"containers": [{"name": "main", "image": "worker:1"}]}
    for _ in range(len(workers), shop["spec"]["workers"]):
        client.send("POST", path("pods", namespace), {"metadata": metadata, "spec": spec})
    for surplus in workers[shop["spec"]["workers"] :]:
        client.unless_missing("DELETE", path("pods", *key(surplus)))


def run_setup(shop: Object) -> Object:
    namespace, name = key(shop)
    job = {"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "it", "image": "setup"}]}}}}
    if "generated-job" not in bugs:
        ensure(shop, "jobs", "-setup", job)
    elif not client.send("GET", path("shops", namespace, name)).get("status", {}).get("isSetUp"):
        client.send("POST", path("jobs", namespace), {"metadata": owned_by(shop, generateName=f"{name}-setup-")} | job)
        return client.send("PATCH", f"{path('shops', namespace, name)}/status", {"status": {"isSetUp": True}})
    return shop


def listing_url(shop: Object) -> str:
    return path("configmaps", "kube-public", ".".join(key(shop)))


def keep_listing(shop: Object) -> None:
    greeting = shop["spec"]["greeting"] if "optional-field" in bugs else shop["spec"].get("greeting", "Hello")
    listing = {"metadata": {"name": ".".join(key(shop))}, "data": {"greeting": greeting}}
    if client.unless_missing("PATCH", listing_url(shop), listing) is None:
        client.send("POST", path("configmaps", "kube-public"), listing)


def set_finalizers(shop: Object, finalizers: list[str]) -> Object:
    metadata = {"finalizers": finalizers, "resourceVersion": shop["metadata"]["resourceVersion"]}
    return client.send("PATCH", path("shops", *key(shop)), {"metadata": metadata})


def set_status(shop: Object, **fields: object) -> Object:
    status = shop.get("status", {})
    if status | fields == status and "hot-status" not in bugs:
        return shop
    changed = shop | {"status": status | fields | {"changedAt": now()}}
    return client.send("PUT", f"{path('shops', *key(shop))}/status", changed)


def clean_up(shop: Object) -> None:
    url = path("deployments", *key(shop))
    if "delete-by-name" in bugs:
        client.unless_missing("DELETE", url)
    (client.send if "strict-cleanup" in bugs else client.unless_missing)("DELETE", listing_url(shop))
    set_finalizers(shop, [name for name in shop["metadata"]["finalizers"] if name != FINALIZER])


def reconcile(shop: Object) -> None:
    metadata = shop["metadata"]
    finalizers = metadata.get("finalizers", [])
    if "deletionTimestamp" in metadata:
        if FINALIZER in finalizers:
            clean_up(shop)
        elif "ignores-terminating" in bugs:
            keep_password(shop)
        return
    if "late-finalizer" in bugs:
        keep_listing(shop)
    if FINALIZER not in finalizers:
        shop = set_finalizers(shop, [*finalizers, FINALIZER])
    keep_listing(shop)
    if "done-too-early" in bugs:
        if shop.get("status", {}).get("observedGeneration") == metadata["generation"]:
            return
        shop = set_status(shop, observedGeneration=metadata["generation"])
    keep_password(shop)
    deployment = keep_deployment(shop)
    shop = run_setup(shop)
    keep_workers(shop)
    is_ready = deployment.get("status", {}).get("readyReplicas") == 1 and not bugs & {"done-too-early", "trusts-name"}
    set_status(shop, observedGeneration=metadata["generation"], isReady=is_ready)


def enqueue_owner(item: Object) -> None:
    if controller(item).get("kind") == "Shop" and "trusts-name" not in bugs:
        work.put((item["metadata"]["namespace"], controller(item)["name"]))


def heartbeat() -> None:
    """Real operators renew a Lease, which must not keep a run from coming to rest."""
    while True:
        lease = {"metadata": {"name": "shops"}, "spec": {"holderIdentity": str(os.getpid()), "renewTime": now()}}
        if client.unless_missing("PATCH", path("leases", "kube-system", "shops"), lease) is None:
            client.send("POST", path("leases", "kube-system"), lease)
        time.sleep(0.25)


def main() -> None:
    threading.Thread(target=heartbeat, daemon=True).start()
    for informer in informers.values():
        informer.has_listed.wait()
    failures: dict[tuple[str, str], int] = {}
    while True:
        due = {work.get()}
        while not work.empty():
            due.add(work.get())
        for name in due:
            try:
                if shop := informers["shops"].objects.get(name):
                    reconcile(shop)
                failures.pop(name, None)
            except (Refused, NotYet) as problem:
                print(f"{'/'.join(name)}: {problem}")
                failures[name] = failures.get(name, 0) + 1
                if "no-retry" not in bugs or not isinstance(problem, Refused) or problem.code < 500:
                    threading.Timer(min(0.01 * 2 ** min(failures[name], 7), 1), work.put, [name]).start()


if bugs - BUGS.keys():
    sys.exit("The bugs are:\n" + "\n".join(f"  {name}: {what}" for name, what in BUGS.items()))
informers = {resource: Informer(client, resource, enqueue_owner) for resource in ("deployments", "pods", "secrets")}
informers["shops"] = Informer(client, "shops", lambda shop: work.put(key(shop)))
main()
