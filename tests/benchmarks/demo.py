"""From typing `riskboard demo` to a GP's list on screen, the first time and the second."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import httpx
from playwright.sync_api import sync_playwright

from tests.browser.harness import free_port, wait_for


def to_the_list(browser, workspace):
    port, started = free_port(), time.perf_counter()
    command = [sys.executable, "-m", "riskboard", "demo", "--port", str(port), "--workspace", workspace]

    def answers():
        with suppress(httpx.TransportError):
            return client.get(f"http://127.0.0.1:{port}/_stcore/health", timeout=60)

    with (
        httpx.Client(trust_env=False) as client,
        subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | {"BROWSER": "true"}) as server,
    ):
        try:
            wait_for(answers, seconds=300)
            page = browser.new_page()
            page.goto(f"http://localhost:{port}")
            picker = time.perf_counter() - started
            page.get_by_role("button", name="GP").first.click()
            page.wait_for_selector("table.patients")
            return f"role picker at {picker:.1f} s, a GP's list at {time.perf_counter() - started:.1f} s"
        finally:
            server.terminate()


def main():
    with tempfile.TemporaryDirectory() as workspace, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for turn in ("First", "Second"):
            print(f"  {turn} time: {to_the_list(browser, workspace)}")
