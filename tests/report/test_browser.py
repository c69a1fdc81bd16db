import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
KINDS = ["regression", "binary", "multiclass", "audit", "compare", "forecast"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_is_quiet_offline_and_keeps_names_as_text(browser, reports, hostile, kind):
    page, events, requests = browser.new_page(offline=True), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(str(happened)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(reports[kind].as_uri())
    assert events == []
    assert requests == [reports[kind].as_uri()]
    assert page.locator("script, img, iframe").count() == 0
    assert hostile in page.inner_text("body")
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
