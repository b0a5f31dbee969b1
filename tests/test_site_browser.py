"""The docs site in a real Chromium."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote

import pytest

from tests.support.site import CHECKOUT, build_site

pytestmark = [pytest.mark.slow, pytest.mark.external]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "manual"
    done = build_site(CHECKOUT, folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def url(site):
    """Not at the server's root, as on most hosts of docs."""
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture
def page(browser, url):
    with browser.new_context(base_url=url) as context:
        page, trouble = context.new_page(), []
        page.route(
            lambda asked: not asked.startswith(url),
            lambda route: (trouble.append(route.request.url), route.abort()),
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("response", lambda reply: reply.status >= 400 and trouble.append(reply.url))
        yield page
        assert trouble == []


@pytest.mark.parametrize(
    ("words", "result", "shown"),
    [
        ("gang scheduling", "Gang scheduling for Ray", "Volcano"),
        ("set_status", "trimtab.Context.set_status", "Replace the status"),
    ],
)
def test_a_search_leads_to_a_page_or_a_docstring(playwright, page, words, result, shown):
    page.goto("")
    page.get_by_placeholder("Search").fill(words)
    page.keyboard.press("Enter")
    first = page.locator("ul.search li a").first
    playwright.expect(first).to_have_text(re.compile(f"^{result}"))
    first.click()
    playwright.expect(page.locator("article")).to_contain_text(shown)


def test_every_page_fits_a_phone_and_its_links_lead_somewhere(page, site, url):
    page.set_viewport_size({"width": 390, "height": 800})
    places, links, too_wide = set(), set(), []
    for file in site.rglob("*.html"):
        page.goto(str(file.relative_to(site)))
        ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
        places |= {f"{page.url}#{each}" for each in ("", *ids)}
        links |= set(page.eval_on_selector_all("a[href]", "all => all.map(each => each.href)"))
        if page.evaluate("document.documentElement.scrollWidth") > 390:
            too_wide.append(page.url)
    places |= {f"{url}{file.relative_to(site)}" for file in site.rglob("*")}
    ours = {unquote(each) for each in links if each.startswith(url)}
    assert len(ours) > 500
    assert (ours - places, too_wide) == (set(), [])
