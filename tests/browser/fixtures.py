"""Fixtures for any test that needs a real server or a browser. tests/conftest.py loads them."""

import shutil
from contextlib import ExitStack

import pytest

from tests.browser.harness import running_server, settle

PATIENCE_MS = 60_000
# The same engine as Chromium, without the cost of a window for each visit. It keeps no history.
HEADLESS_SHELL = shutil.which("chromium-headless-shell")
LAUNCH_OPTIONS = {
    "executable_path": shutil.which("chromium") or shutil.which("chromium-browser"),
    # A stray request is recorded and fails the test, but cannot leave the machine.
    "args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"],
}


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    """start_server(workspace, demo=False) gives a Server, which runs until the module's tests end."""
    with ExitStack() as servers:
        yield lambda workspace, **options: servers.enter_context(
            running_server(workspace, tmp_path_factory.mktemp("server") / "log.txt", **options)
        )


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        lighter = {"executable_path": HEADLESS_SHELL} if HEADLESS_SHELL else {}
        browser = playwright.chromium.launch(**LAUNCH_OPTIONS | lighter)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """visit(server, account, path) gives a page in a new 1366 x 768 browser, signed in if given an account.

    `page.requests` lists every address that it asked for. One beyond the server's origin fails the test,
    even if the content security policy blocked it.
    """
    visits = []

    def open_page(server, account=None, path="/", **options):
        context = chromium.new_context(**{"viewport": {"width": 1366, "height": 768}, **options})
        context.set_default_timeout(PATIENCE_MS)
        requests = []
        visits.append((server, context, requests))
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.on("websocket", lambda socket: requests.append(socket.url.replace("ws", "http", 1)))
        page.requests = requests
        if account:
            cookies = server.cookies(account).items()
            context.add_cookies(
                [{"name": name, "value": value, "url": server.url} for name, value in cookies]
            )
        page.goto(server.url + path)
        if page.locator("#root").count():
            settle(page)
        return page

    yield open_page
    for _, context, _ in visits:
        context.close()
    for server, _, requests in visits:
        assert [url for url in requests if not url.startswith((f"{server.url}/", "blob:", "data:"))] == []
