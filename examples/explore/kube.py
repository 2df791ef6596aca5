"""Just enough of a Kubernetes client for the example, so that it needs nothing installed and starts at once."""

import base64
import http.client
import json
import os
import ssl
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

Object = dict[str, Any]

GROUPS = {
    "shops": "/apis/example.com/v1",
    "deployments": "/apis/apps/v1",
    "jobs": "/apis/batch/v1",
    "leases": "/apis/coordination.k8s.io/v1",
}


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def path(resource: str, namespace: str = "", name: str = "") -> str:
    place = f"/namespaces/{namespace}" if namespace else ""
    return f"{GROUPS.get(resource, '/api/v1')}{place}/{resource}/{name}".rstrip("/")


class Client:
    """For a kubeconfig that Coracle wrote, which is JSON. Each thread has a connection of its own."""

    def __init__(self) -> None:
        with open(os.environ["KUBECONFIG"]) as file:
            config = json.load(file)
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.address = cluster["server"].removeprefix("https://")
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.load_verify_locations(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        with tempfile.NamedTemporaryFile() as pem:
            pem.write(base64.b64decode(user["client-certificate-data"]) + base64.b64decode(user["client-key-data"]))
            pem.flush()
            self.tls.load_cert_chain(pem.name)
        self.local = threading.local()

    def open(self, method: str, url: str, body: Object | None = None) -> http.client.HTTPResponse:
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPSConnection(self.address, context=self.tls)
        connection: http.client.HTTPSConnection = self.local.connection
        media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection.request(method, url, json.dumps(body) if body else None, {"Content-Type": media_type})
        return connection.getresponse()

    def send(self, method: str, url: str, body: Object | None = None) -> Object:
        response = self.open(method, url, body)
        reply: Object = json.load(response)
        if response.status >= 400:
            raise Refused(response.status, reply["message"])
        return reply

    def unless_missing(self, method: str, url: str, body: Object | None = None) -> Object | None:
        try:
            return self.send(method, url, body)
        except Refused as refusal:
            if refusal.code != 404:
                raise
            return None


class Informer:
    """Keeps a cache of one resource, and tells of each change. Like client-go's, its first list may be stale."""

    def __init__(self, client: Client, resource: str, changed: Callable[[Object], None]) -> None:
        self.client, self.resource, self.changed = client, resource, changed
        self.objects: dict[tuple[str, str], Object] = {}
        self.has_listed = threading.Event()
        threading.Thread(target=self.follow, daemon=True).start()

    def follow(self) -> None:
        query = "?resourceVersion=0"
        while True:
            listed = self.client.send("GET", path(self.resource) + query)
            before, self.objects = self.objects, {key(item): item for item in listed["items"]}
            for item in (before | self.objects).values():
                self.changed(item)
            self.has_listed.set()
            self.watch(listed["metadata"]["resourceVersion"])
            query = ""
            time.sleep(0.01)

    def watch(self, version: str) -> None:
        for line in self.client.open("GET", f"{path(self.resource)}?watch=1&resourceVersion={version}"):
            event = json.loads(line)
            if event["type"] == "ERROR":
                continue
            if event["type"] == "DELETED":
                self.objects.pop(key(event["object"]), None)
            else:
                self.objects[key(event["object"])] = event["object"]
            self.changed(event["object"])


def key(item: Object) -> tuple[str, str]:
    return item["metadata"]["namespace"], item["metadata"]["name"]
