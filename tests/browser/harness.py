"""A real server on loopback, and ways to be someone signed in to it."""

import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import httpx

from dashboard.accounts import store
from dashboard.accounts.sessions import start_session
from dashboard.site import Site, read_settings
from dashboard.viewer import Viewer
from scoring.state.database import database

# Through the real command, which also sets up how memory is allocated.
SERVE = "import riskboard, sys; sys.argv[1:1] = 'serve --port {port} --workspace'.split(); riskboard.main()"
DEMO = "import sys, pathlib, dashboard.web.server as s; s.serve(pathlib.Path(sys.argv[1]), {port}, demo=True)"
SERIAL = count(1)
# Each client would otherwise load every certificate authority again.
TLS = httpx.create_ssl_context(trust_env=False)
UNFINISHED = (
    "[data-testid=stSkeleton], [data-stale=true], .stBidiComponent:not(:has(.view)), .chart:empty:visible"
)


@dataclass
class Server:
    site: Site
    process: subprocess.Popen
    log_file: Path

    @property
    def url(self):
        return self.site.url

    @property
    def workspace(self):
        return self.site.workspace

    def log(self):
        return self.log_file.read_text(encoding="utf-8")

    def account(self, role, *, username=None, name=None, practices=(), hospitals=(), **grants):
        """A new account. `grants` are Viewer's other fields: all_patients and usual_gp."""
        username = username or f"{role}{next(SERIAL)}"
        units = frozenset(practices), frozenset(hospitals)
        account = Viewer(self.workspace, username, name or username, role, *units, **grants)
        with database(self.workspace, write=True) as connection:
            store.save(connection, account)
        return account

    def cookies(self, account):
        """A new session for the account, without the slow password check."""
        with database(self.workspace, write=True) as connection:
            return {self.site.cookie(): start_session(connection, account, "password")}

    def client(self, account=None):
        cookies = self.cookies(account) if account else None
        return httpx.Client(base_url=self.url, cookies=cookies, verify=TLS, trust_env=False, timeout=60)


@contextmanager
def running_server(workspace, log_file, *, demo=False, port=0, prelude="", **popen):
    """`prelude` is Python to run in the server first; `popen` may give it a cwd and env."""
    start = (DEMO if demo else SERVE).format(port=port)
    command = [sys.executable, "-c", f"{prelude}\n{start}", str(workspace)]
    with log_file.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, **popen) as process:
        try:
            wait_for(lambda: "is at" in log_file.read_text() or process.poll() is not None)
            assert process.poll() is None, log_file.read_text()
            port = port or int(re.search(r"is at \S+:(\d+)", log_file.read_text())[1])
            site = Site(workspace.resolve(), port, read_settings(workspace), demo)
            httpx.get(f"http://127.0.0.1:{site.port}/_stcore/health", trust_env=False, timeout=120)
            yield Server(site, process, log_file)
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition was never met."
        time.sleep(0.05)
    return result


def submit(client, path, page="/signin", **fields):
    """Post a form as a browser would, with the token from the page that holds it."""
    csrf = re.search(r'name="csrf" value="([^"]+)"', client.get(page).text)[1]
    return client.post(path, data={"csrf": csrf, **fields})


def settle(page):
    """Wait until Streamlit has finished drawing. After a click, expect the new content first."""
    page.wait_for_selector('[data-testid="stMainBlockContainer"] [data-testid="stElementContainer"]')
    page.wait_for_selector('[data-testid="stApp"][data-test-script-state="notRunning"]')
    page.wait_for_selector(UNFINISHED, state="detached")
