"""Fixtures for a real Chromium."""

import os
import shutil

import pytest

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def playwright():
    """Imported here, because `make test` collects the tests and does not install it."""
    from playwright import sync_api

    sync_api.expect.set_options(timeout=60_000)
    return sync_api


@pytest.fixture(scope="module")
def browser(playwright):
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install Chromium, or set CHROMIUM to its path"
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)
