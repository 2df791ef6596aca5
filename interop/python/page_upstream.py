"""Drives `coracle ui` in Chromium, on upstream.

page_upstream.py CORACLE KUBECTL CHROMIUM API_SERVER_PID
"""

import page_previews
from page_support import ARGUMENTS, card, is_cut_off, is_live, kubectl, paused, run, visit
from playwright.sync_api import Browser, expect


def a_paused_api_server(browser: Browser) -> None:
    with visit(browser) as it:
        with paused(int(ARGUMENTS[0])):
            is_cut_off(it.page, "the cluster has not answered")
        is_live(it.page)
        kubectl("create configmap after")
        it.page.fill("#search", "cm/after")
        expect(card(it.page, "ConfigMap", "after")).to_be_visible()


kubectl("create namespace shop")
run(*page_previews.TESTS, a_paused_api_server)
