"""A real Chromium. Import both fixtures into a conftest.py or a test file."""

import shutil
from urllib.parse import urlsplit

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails its test if it logs an error or asks for anything beyond this machine.

    A test that expects an error takes it out of `page.complaints`.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    page = context.new_page()
    page.complaints = complaints = []

    def check(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob") and address.hostname not in (
            None,
            "127.0.0.1",
            "localhost",
        ):
            complaints.append(f"asked for {request.url}")

    context.on("request", check)
    page.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: complaints.append(str(error)))
    yield page
    context.close()
    assert not complaints
