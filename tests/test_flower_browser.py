"""Flower in a real Chromium. SCREENSHOT=docs/flower.png also takes the README's picture."""

import os
import re

import pytest

from tests.support.flower import MARKUP, running_stage
from trimtab.kube.builtin import Namespace
from trimtab.testing import Cluster

pytestmark = [pytest.mark.slow, pytest.mark.external]


@pytest.fixture(scope="module")
def stage(control_plane, tmp_path_factory):
    control_plane.api.create(Namespace.kind, Namespace(metadata={"name": "web"}).to_json())
    cluster = Cluster(control_plane.api, "web")
    with running_stage(control_plane, cluster, tmp_path_factory.mktemp("flower")) as stage:
        yield stage


@pytest.fixture
def page(browser, stage):
    login = {"username": stage.flower.user, "password": stage.flower.password}
    size = {"width": 1500, "height": 580}
    with browser.new_context(base_url=stage.flower.url, http_credentials=login, viewport=size) as b:
        page, trouble = b.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        yield page
        assert trouble == []


def row(page, text):
    return page.locator("#tasks-table tbody tr", has_text=text).first


def test_a_wrong_password_is_turned_away(browser, stage):
    with browser.new_context(http_credentials={"username": "trimtab", "password": "no"}) as context:
        assert context.new_page().goto(stage.flower.url).status == 401


def test_it_shows_a_success_a_failure_and_a_batch(playwright, stage, page):
    expect = playwright.expect
    for name in ("docs", "status", "careers"):
        stage.run(name)
    stage.run_batch(["shop-eu", "shop-us", "shop-asia"])
    stage.run("blog", refuse="DomainTaken")
    stage.run("wiki")

    page.goto("/")
    expect(page.locator("#workers-table tbody tr")).to_contain_text("worker-")
    page.get_by_role("link", name="Tasks", exact=True).click()
    expect(row(page, "web/wiki:")).to_contain_text(
        re.compile(r"reconcile website.*SUCCESS.*web/wiki: success in \d+ ms", re.DOTALL)
    )
    expect(row(page, "web/blog:")).to_contain_text(
        re.compile(r"FAILURE.*web/blog: terminal \(DomainTaken\) in \d+ ms", re.DOTALL)
    )
    expect(row(page, "web/shop-us:")).to_contain_text("web/shop-asia: success")
    if path := os.environ.get("SCREENSHOT"):
        page.screenshot(path=path)

    page.get_by_role("button", name="Failed").click()
    expect(page.locator("#tasks-table tbody tr")).to_have_count(1)
    row(page, "web/blog:").locator("a[href*='/task/']").first.click()
    expect(page.locator("#task-page")).to_contain_text("web/blog: terminal (DomainTaken)")


def test_searching_for_an_object_finds_its_tasks(playwright, stage, page):
    specs = {"needle": {}, "pin": {"refuse": "DomainTaken"}}
    for name, spec in specs.items():
        stage.run(name, **spec)
    page.goto("/tasks")
    rows = page.locator("#tasks-table tbody tr")
    for name in specs:
        page.get_by_role("searchbox").fill(f"web/{name}")
        page.get_by_role("searchbox").press("Enter")
        playwright.expect(rows).to_have_text([re.compile(f"web/{name}:")])


def test_markup_in_a_name_or_an_error_stays_text(playwright, stage, page):
    stage.run_role(MARKUP)
    stage.run("marked", refuse=MARKUP)
    page.goto("/tasks")
    playwright.expect(row(page, "reconcile role")).to_contain_text(MARKUP)
    playwright.expect(row(page, "web/marked:")).to_contain_text(MARKUP)
    assert page.locator("#tasks-table img").count() == 0
