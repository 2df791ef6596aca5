"""The page under a reader's hand: mouse, keyboard, search, Back and a narrow screen. On the objects of page.yaml."""

from page_support import card, create, is_live, kubectl, press, visit
from playwright.sync_api import Browser, Page, expect

# The letters of an element that are drawn inside every box that could clip them.
READABLE = """(root) => {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  let seen = "";
  for (let text; (text = texts.nextNode()); ) {
    for (let index = 0; index < text.length; index++) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + 1);
      const { x, y, width, height } = range.getBoundingClientRect();
      if (document.elementFromPoint(x + width / 2, y + height / 2)?.contains(text)
          && root.contains(document.elementFromPoint(x + width / 2, y + height / 2))
          && x + width <= root.getBoundingClientRect().right) seen += text.data[index];
    }
  }
  return seen;
}"""
LINES = """(root) => {
  const range = new Range();
  range.selectNodeContents(root);
  return new Set([...range.getClientRects()].map((box) => box.y)).size;
}"""


def stir(page: Page, name: str) -> None:
    """Adds rows above `shop`, and waits until the page has been told."""
    with page.expect_response(lambda answer: "/graph?" in answer.url and f'"{name}-' in answer.text()):
        kubectl(f"create deployment {name} -n busy --image=busy:1")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def clicks_and_focus_outlast_a_busy_namespace(browser: Browser) -> None:
    kubectl("create namespace busy")
    with visit(browser) as it:
        page = it.page
        for namespace, name in [("shop", "search"), ("", "payments")]:
            page.select_option("#namespace", namespace)
            card(page, "Deployment", name).hover()
            stir(page, f"before-{name}")
            page.mouse.down()
            stir(page, f"during-{name}")
            page.mouse.up()
            expect(page.locator("#panel h2")).to_have_text(name)
        for number, place in enumerate(["#stuck button", ".tabs button", ".cause button", ".card"]):
            page.locator(place).first.focus()
            focused = page.evaluate_handle("document.activeElement")
            stir(page, f"focus-{number}")
            assert focused.evaluate("(it) => it === document.activeElement"), place
    kubectl("delete namespace busy")


def choices_outlast_back_and_a_reload(browser: Browser) -> None:
    with visit(browser) as it:
        page = it.page
        page.select_option("#namespace", "shop")
        page.fill("#search", "payments")
        page.check("#terminating")
        card(page, "Deployment", "payments").click()
        press(page, "Preview a delete")
        press(page, "Orphan")

        def is_as_it_was_left() -> None:
            is_live(page)
            expect(page.locator("#search")).to_have_value("payments")
            expect(page.locator("#namespace")).to_have_value("shop")
            expect(page.locator("#terminating")).to_be_checked()
            expect(page.locator(".card")).to_have_count(3)
            expect(page.locator("#panel h2")).to_have_text("payments")
            expect(page.locator(".policies [aria-pressed=true]")).to_have_text("Orphan")

        page.goto("about:blank")
        page.go_back()
        is_as_it_was_left()
        page.reload()
        is_as_it_was_left()
        card(page, "Pod", "payments").click()
        page.go_back()
        is_as_it_was_left()


def long_names_can_be_told_apart(browser: Browser) -> None:
    name = "observability-opentelemetry-collector-gateway"
    kubectl(f"create deployment {name} --image=collector:1 --replicas=3")
    with visit(browser) as it:
        it.page.fill("#search", name)
        pods = it.page.locator('.card[title^="Pod/"]')
        expect(pods).to_have_count(3)
        for pod in pods.all():
            whole, seen = str(pod.get_attribute("title")).split()[0], pod.evaluate(READABLE)
            assert name[:20] in seen and whole[-16:] in seen, (whole, seen)
    kubectl(f"delete deployment {name}")


def a_search_takes_kubectls_words(browser: Browser) -> None:
    create(*({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": it}} for it in ["team-1", "team-17"]))
    for namespace in ["team-1", "team-17"]:
        kubectl(f"create deployment api -n {namespace} --image=api:1")
    with visit(browser) as it:
        for search, namespaces in [
            ("deploy/api", ["team-1", "team-17"]),
            ("team-17 api", ["team-17"]),
            ("team-1 api", ["team-1"]),
            ("deployments.v1.apps/api -n team-17", ["team-17"]),
            ("svc/api", []),
            ("team-1/api", ["team-1"]),
            ("pods api", ["team-1", "team-17"]),
        ]:
            it.page.fill("#search", search)
            expect(it.page.locator('.card[title^="Deployment/api"]')).to_have_count(len(namespaces))
            expect(it.page.locator("#canvas h2")).to_have_text([f"{name}6 objects" for name in namespaces])


def the_terminating_list_names_namespaces(browser: Browser) -> None:
    with visit(browser) as it:
        expect(it.page.locator("#stuck")).to_contain_text("Deployment/payments in shop")


def enter_moves_to_the_panel_and_escape_back(browser: Browser) -> None:
    with visit(browser) as it:
        card(it.page, "Deployment", "payments").press("Enter")
        expect(it.page.locator("#panel h2")).to_be_focused()
        it.page.locator(".cause button").press("Enter")
        expect(it.page.locator("#panel h2")).to_contain_text("payments-")
        expect(it.page.locator("#panel h2")).to_be_focused()
        it.page.keyboard.press("Escape")
        expect(card(it.page, "Pod", "payments")).to_be_focused()


def it_can_be_read_on_a_phone(browser: Browser) -> None:
    with visit(browser, width=390) as it:
        page = it.page
        page.fill("#search", "search")
        card(page, "Deployment", "search").click()
        press(page, "Preview a delete")
        expect(page.locator(".policies button")).to_have_count(3)
        for label in page.locator(".policies button, .tabs button").all():
            assert (label.evaluate(READABLE), label.evaluate(LINES)) == (label.text_content(), 1)
        press(page, "Field owners")
        field = page.locator(".fields td div", has_text="progressDeadlineSeconds: 600")
        field.scroll_into_view_if_needed()
        assert (field.evaluate(READABLE).strip(), field.evaluate(LINES)) == ("progressDeadlineSeconds: 600", 1)
        press(page, "Close")
        expect(card(page, "Pod", "search")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


TESTS = [
    clicks_and_focus_outlast_a_busy_namespace,
    choices_outlast_back_and_a_reload,
    long_names_can_be_told_apart,
    a_search_takes_kubectls_words,
    the_terminating_list_names_namespaces,
    enter_moves_to_the_panel_and_escape_back,
    it_can_be_read_on_a_phone,
]
