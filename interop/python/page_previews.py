"""The page's answers are the commands', and keep up. These tests need no nodes, and run on upstream too."""

import json
import subprocess

from page_support import CORACLE, card, create, kubectl, press, visit
from playwright.sync_api import Browser, Page, expect


def agrees_with_the_command(page: Page, target: str) -> None:
    argv = [CORACLE, "delete", target, "--namespace=shop", "--preview", "--output=json"]
    answer = json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)
    assert len(answer["deleted"]) > 1
    press(page, "Preview a delete")
    expect(page.locator(".policies [aria-pressed=true]")).to_have_text(answer["policy"])
    expect(page.locator("#panel h3.deleted")).to_have_text(f"{len(answer['deleted'])} objects would be deleted")


def a_preview_opens_on_the_commands_policy(browser: Browser) -> None:
    spec = {"restartPolicy": "Always", "containers": [{"name": "main", "image": "old:1"}]}
    template = {"metadata": {"labels": {"app": "old"}}, "spec": spec}
    old = {"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "old"}}
    create({**old, "spec": {"template": template}})
    kubectl("create job report --image=report:1")
    with visit(browser) as it:
        for kind, name in [("Job", "report"), ("ReplicationController", "old")]:
            it.page.fill("#search", f"{kind}/{name}")
            expect(card(it.page, "Pod", name)).to_be_attached()
            card(it.page, kind, name).click()
            agrees_with_the_command(it.page, f"{kind}/{name}")


def a_namespaces_preview_counts_its_events(browser: Browser) -> None:
    kubectl("create namespace noisy")
    about = {"kind": "ConfigMap", "namespace": "noisy", "name": "kube-root-ca.crt"}
    event = {"apiVersion": "v1", "kind": "Event", "involvedObject": about}
    create(*({**event, "metadata": {"name": f"noise-{number}"}} for number in range(5)), flags="-n noisy")
    kubectl("wait -n noisy --for=create serviceaccount/default")
    kubectl("wait -n noisy --for=create configmap/kube-root-ca.crt")
    for flags in ["", "-n noisy", "-n shop"]:
        with visit(browser, flags) as it:
            it.page.fill("#search", "namespace/noisy")
            card(it.page, "Namespace", "noisy").click()
            agrees_with_the_command(it.page, "namespace/noisy")


def field_owners_keep_up(browser: Browser) -> None:
    kubectl("create configmap settings --from-literal=mode=fast")
    with visit(browser) as it:
        it.page.fill("#search", "configmap/settings")
        card(it.page, "ConfigMap", "settings").click()
        expect(it.page.locator(".fields")).to_contain_text("settings")
        # None of these changes shows in the graph.
        for number in range(3):
            kubectl(f"annotate configmap settings note-{number}=x --field-manager=writer-{number}")
            expect(it.page.locator(".fields")).to_contain_text(f"writer-{number}", timeout=10_000)


TESTS = [a_preview_opens_on_the_commands_policy, a_namespaces_preview_counts_its_events, field_owners_keep_up]
