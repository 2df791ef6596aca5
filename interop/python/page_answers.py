"""Asks `coracle ui` what its page would, on a cluster of any age and with no nodes.

page_answers.py CORACLE KUBECTL
"""

import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from typing import Any

CORACLE, KUBECTL = sys.argv[1:]
browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())


def graph_once(home: str, holds: Callable[[list[Any]], bool]) -> list[Any]:
    version, deadline = "", time.monotonic() + 120
    while time.monotonic() < deadline:
        graph = json.load(browser.open(f"{home}graph?after={version}"))
        if "objects" not in graph:
            continue
        version, objects = graph["version"], [each for each in graph["objects"] if each["name"].startswith("web")]
        if not graph["loadingKinds"] and holds(objects):
            assert graph["gaps"] == [], graph["gaps"]
            return objects
    raise TimeoutError(objects)


with subprocess.Popen([CORACLE, "ui"], stdout=subprocess.PIPE, text=True) as server:
    try:
        assert server.stdout
        home = browser.open(server.stdout.readline().strip()).url
        graph_once(home, lambda objects: not objects)
        subprocess.run([KUBECTL, "create", "deployment", "web", "--image=web:1"], check=True)
        found = {each["kind"]: each for each in graph_once(home, lambda objects: len(objects) == 3)}
        assert found["Pod"]["owners"] == [found["ReplicaSet"]["uid"]]
        uid = found["Deployment"]["uid"]
        assert len(json.load(browser.open(f"{home}preview?uid={uid}"))["deleted"]) == 3
        assert json.load(browser.open(f"{home}fields?uid={uid}"))["fields"]
        subprocess.run([KUBECTL, "delete", "deployment", "web"], check=True)
        graph_once(home, lambda objects: not objects)
    finally:
        server.terminate()
