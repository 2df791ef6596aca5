"""Drives `coracle ui` in Chromium, on the objects of page.yaml.

page.py CORACLE KUBECTL CHROMIUM [SCREENSHOT]
"""

import os
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import page_handling
import page_previews
from page_support import ARGUMENTS, CORACLE, card, create, kubectl, run, visit
from playwright.sync_api import Browser, Page, expect


def prepare() -> None:
    kubectl("apply -f -", Path(__file__).with_name("page.yaml").read_text())
    kubectl("wait --for=condition=Available deployment --all --timeout=120s")
    pod = kubectl("get pods -l app=payments -o name").split()[0]
    kubectl(f'patch {pod} --field-manager=ledger -p {{"metadata":{{"finalizers":["example.com/flush"]}}}}')
    kubectl("delete deployment payments --cascade=foreground --wait=false")


def status(url: str, method: str = "GET", host: str = "127.0.0.1") -> int:
    try:
        return int(urllib.request.urlopen(urllib.request.Request(url, method=method, headers={"Host": host})).status)
    except urllib.error.HTTPError as refusal:
        return refusal.code


def why_names_the_root_cause(page: Page) -> None:
    page.select_option("#namespace", "shop")
    expect(page.locator("#stuck h2")).to_have_text("3 objects terminating")
    card(page, "Deployment", "payments").click()
    expect(page.locator(".cause")).to_contain_text("example.com/flush, set by ledger")
    expect(page.locator(".cause pre")).not_to_contain_text("--kubeconfig")
    for file in ARGUMENTS:
        page.screenshot(path=file)


def a_preview_changes_nothing(page: Page) -> None:
    card(page, "Deployment", "web").click()
    page.get_by_role("button", name="Preview a delete").click()
    expect(page.locator("#panel")).to_contain_text("10 objects would be deleted")
    expect(page.locator("#panel")).to_contain_text("is left with no Pod to send traffic to")
    expect(card(page, "Pod", "web")).to_contain_text("would be deleted")
    page.get_by_role("button", name="Orphan").click()
    expect(page.locator("#panel")).to_contain_text("1 object would be orphaned")
    assert len(kubectl("get pods -l app=web -o name").split()) == 8


def html_stays_text(page: Page) -> None:
    page.fill("#search", "banner")
    card(page, "ConfigMap", "banner").click()
    page.get_by_role("button", name="Field owners").click()
    row = page.locator(".fields tr", has_text="<img src=x onerror=")
    expect(row).to_contain_text("<script>window.ran = true</script>")
    expect(row.locator("th")).to_have_text("kubectl-client-side-apply")
    card(page, "Role", "<b>banner").click()
    expect(page.locator("#panel h2")).to_have_text("<b>banner")
    assert page.locator("main img, main b, aside img, aside b, aside script").count() == 0
    assert page.evaluate("window.ran") is None


def a_secret_keeps_its_values(page: Page) -> None:
    page.fill("#search", "secret/login")
    with page.expect_response("**/fields?*") as answer:
        card(page, "Secret", "login").click()
    expect(page.locator(".fields")).to_contain_text('password: "<hidden>"')
    sent = answer.value.text() + page.request.get(page.url.split("#")[0] + "graph").text()
    assert "hunter2" not in sent and "aHVudGVyMg" not in sent


def it_follows_a_large_cluster(browser: Browser) -> None:
    spec = {"schedulerName": "none", "containers": [{"name": "main", "image": "crowd:1"}]}
    template = {"metadata": {"labels": {"app": "crowd"}}, "spec": spec}
    crowd = {"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "crowd"}}
    with visit(browser) as it:
        page = it.page
        create({**crowd, "spec": {"replicas": 5000, "template": template}})
        page.fill("#search", "crowd")
        page.get_by_role("button", name="4,995 more").click()
        page.locator("#viewport").evaluate("viewport => viewport.scrollTop = viewport.scrollHeight")
        expect(page.get_by_role("button", name="Show fewer")).to_be_in_viewport()
        assert page.locator(".card").count() < 60


def only_the_link_lets_in() -> None:
    with subprocess.Popen([CORACLE, "ui"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            link = server.stdout.readline().strip()
            assert (status(link.split("?")[0]), status(link + "0"), status(link, host="example.com")) == (403, 403, 403)
        finally:
            server.terminate()


@contextmanager
def home_with_kubeconfig() -> Iterator[str]:
    """With the kubeconfig in its usual place, suggested commands name no file."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, ".kube").mkdir()
        shutil.copy(os.environ["KUBECONFIG"], Path(home, ".kube", "config"))
        yield home


def a_tour(browser: Browser) -> None:
    with home_with_kubeconfig() as home, visit(browser, env={"HOME": home}) as it:
        assert (status(it.link), status(it.page.url + "graph"), status(it.page.url, "POST")) == (403, 403, 405)
        why_names_the_root_cause(it.page)
        a_preview_changes_nothing(it.page)
        html_stays_text(it.page)
        a_secret_keeps_its_values(it.page)


def a_suggested_command_names_its_cluster(browser: Browser) -> None:
    flags = f"--kubeconfig={os.environ['KUBECONFIG']} --context={kubectl('config current-context').strip()}"
    with visit(browser, flags) as it:
        card(it.page, "Deployment", "payments").click()
        expect(it.page.locator(".cause pre")).to_contain_text(flags)


prepare()
only_the_link_lets_in()
run(
    a_tour,
    a_suggested_command_names_its_cluster,
    *page_handling.TESTS,
    *page_previews.TESTS,
    it_follows_a_large_cluster,
)
