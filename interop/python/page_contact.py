"""The page while its cluster, or `coracle ui`, is in trouble. It starts the clusters itself, at $KUBECONFIG.

page_contact.py CORACLE KUBECTL CHROMIUM PORT
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from page_support import ARGUMENTS, CORACLE, KUBECTL, card, create, is_cut_off, is_live, kubectl, paused, run, visit
from playwright.sync_api import Browser, Page, expect

(PORT,) = ARGUMENTS


@contextmanager
def cluster(storage: str = "--ephemeral") -> Iterator["subprocess.Popen[bytes]"]:
    argv = [CORACLE, "up", f"--port={PORT}", f"--kubeconfig={os.environ['KUBECONFIG']}", storage]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as server:
        try:
            while subprocess.run([KUBECTL, "get", "--raw=/readyz"], capture_output=True).returncode:
                assert server.poll() is None
                time.sleep(0.1)
            yield server
        finally:
            server.terminate()


def follows(page: Page, name: str) -> None:
    kubectl(f"create deployment {name} -n default --image=web:1")
    expect(card(page, "Pod", name)).to_be_visible()
    is_live(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#gaps")).to_be_hidden()


def a_paused_cluster(browser: Browser) -> None:
    with cluster() as server, visit(browser) as it:
        with paused(server.pid):
            is_cut_off(it.page, "the cluster has not answered")
        follows(it.page, "after")


def a_stopped_cluster(browser: Browser) -> None:
    with tempfile.TemporaryDirectory() as data, cluster(f"--data-dir={data}") as first, visit(browser) as it:
        follows(it.page, "before")
        first.terminate()
        is_cut_off(it.page, "cannot reach the cluster")
        first.wait()
        with cluster(f"--data-dir={data}"):
            follows(it.page, "after")
            expect(card(it.page, "Pod", "before")).to_be_visible()


def a_replaced_cluster(browser: Browser) -> None:
    with cluster() as first, visit(browser) as it:
        follows(it.page, "before")
        card(it.page, "Deployment", "before").click()
        first.kill()
        first.wait()
        with cluster():
            follows(it.page, "after")
            expect(card(it.page, "Deployment", "before")).to_have_count(0)
            expect(it.page.locator("#panel")).to_contain_text("this object is gone")


def a_stranger_on_the_port(browser: Browser) -> None:
    with cluster() as first, visit(browser) as it, tempfile.TemporaryDirectory() as folder:
        first.kill()
        first.wait()
        argv = [CORACLE, "up", f"--port={PORT}", f"--kubeconfig={folder}/other", "--ephemeral"]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as stranger:
            try:
                is_cut_off(it.page, "another or an earlier cluster")
            finally:
                stranger.terminate()


def coracle_ui_paused_and_stopped(browser: Browser) -> None:
    with cluster(), visit(browser) as it:
        with paused(it.server.pid):
            is_cut_off(it.page, "coracle ui does not answer")
        follows(it.page, "after")
        it.server.terminate()
        it.server.wait()
        is_cut_off(it.page, "run it again")


def definition(number: int) -> Any:
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": f"Thing{number}", "plural": f"thing{number}s"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return {**kind, "metadata": {"name": f"thing{number}s.example.com"}, "spec": spec}


def more_kinds_than_open_files(browser: Browser) -> None:
    with cluster():
        create(*map(definition, range(220)))
        for name, limit in [("soft", "-S -n 256"), ("hard", "-n 256")]:
            with visit(browser, limit=limit) as it:
                follows(it.page, name)
                total = it.page.locator("#canvas h2", has_text="default").locator("span")
                before = int(total.inner_text().split()[0])
                it.page.fill("#search", f"{name}-thing")
                thing = {"apiVersion": "example.com/v1", "metadata": {"name": f"{name}-thing"}}
                create(*({**thing, "kind": f"Thing{number}"} for number in range(220)), flags="-n default")
                expect(total).to_have_text(f"{before + 220} objects")
                card(it.page, "Thing0", name).click()
                expect(it.page.locator(".fields")).to_contain_text(f"{name}-thing")
                expect(it.page.locator("#gaps")).to_be_hidden()


run(
    a_paused_cluster,
    a_stopped_cluster,
    a_replaced_cluster,
    a_stranger_on_the_port,
    coracle_ui_paused_and_stopped,
    more_kinds_than_open_files,
)
