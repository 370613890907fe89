"""A headless Chromium for the tests of pages. It is the one on PATH; none is downloaded."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def browser_page(**options):
    playwright = pytest.importorskip("playwright.sync_api")
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if found is None:
        pytest.skip("There is no chromium on PATH.")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=found, args=["--disable-quic"])
        try:
            yield browser.new_page(**options)
        finally:
            browser.close()
