"""A page in real Chromium. A test file takes the fixtures with `from browser import chromium, page`."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

# Without these, Chromium calls home at every start.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP = {"width": 1400, "height": 900}
COARSE = {"device_scale_factor": 0.5}
"""The same layout in a quarter of the pixels, for a test that reads none of them."""

# Only a failure waits this long, and a busy machine is not one.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    """By module, since Playwright's event loop would be in the way of later tests that run their own."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH: install it to test the pages")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def checked_page(chromium, allowed_errors=(), viewport=DESKTOP, **options):
    """A fresh page. An error in its scripts or its console fails the test, unless it holds an allowed text."""
    page, errors = chromium.new_page(viewport=viewport, **options), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    try:
        yield page
    finally:
        page.close()
    assert not [error for error in errors if not any(text in error for text in allowed_errors)]


@pytest.fixture
def page(chromium):
    with checked_page(chromium) as page:
        yield page
