"""What the tests of the page share. Each script takes CORACLE KUBECTL CHROMIUM, and then arguments of its own."""

import json
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import kill
from typing import Any

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

CORACLE, KUBECTL, CHROMIUM, *ARGUMENTS = sys.argv[1:]
PATIENCE_MS = 120_000
# What the docs promise.
CUT_OFF_MS = 10_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def kubectl(command: str, text: str = "") -> str:
    argv = [KUBECTL, "--namespace=shop", *command.split()]
    return subprocess.run(argv, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def create(*objects: Any, flags: str = "") -> None:
    kubectl(f"create -f - {flags}", json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def card(page: Page, kind: str, name: str) -> Locator:
    return page.locator(f'.card[title^="{kind}/{name}"]').first


def press(page: Page, label: str) -> None:
    page.get_by_role("button", name=label, exact=True).click()


def is_live(page: Page) -> None:
    expect(page.locator("#status")).to_contain_text("live")


def is_cut_off(page: Page, why: str) -> None:
    expect(page.locator("#status")).to_contain_text("cut off", timeout=CUT_OFF_MS)
    expect(page.get_by_role("alert")).to_contain_text(why)


@contextmanager
def paused(process: int) -> Iterator[None]:
    kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        kill(process, signal.SIGCONT)


@dataclass
class Visit:
    page: Page
    server: "subprocess.Popen[str]"
    link: str


@contextmanager
def visit(
    browser: Browser, flags: str = "", limit: str = "", width: int = 1440, env: dict[str, str] | None = None
) -> Iterator[Visit]:
    """A new `coracle ui`, under these arguments of `ulimit`, with its page open and loaded."""
    shell = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh"] if limit else []
    argv = [*shell, CORACLE, "ui", *flags.split()]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=env) as server:
        page = browser.new_page(viewport={"width": width, "height": 720})
        try:
            assert server.stdout
            page.set_default_timeout(PATIENCE_MS)
            problems: list[str] = []
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
            link = server.stdout.readline().strip()
            page.goto(link)
            is_live(page)
            yield Visit(page, server, link)
            if server.poll() is not None:
                problems = [problem for problem in problems if "net::ERR_" not in problem]
            assert not problems, problems
        finally:
            page.close()
            server.terminate()
    assert server.returncode == 0


def run(*tests: Callable[[Browser], None]) -> None:
    expect.set_options(timeout=PATIENCE_MS)
    failed = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET, timeout=PATIENCE_MS)
        for test in tests:
            try:
                test(browser)
            except Exception:
                traceback.print_exc()
                failed.append(test.__name__)
    assert not failed, failed
