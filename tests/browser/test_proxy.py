"""A link from a clinical system, through the manual's nginx settings and a sign-in with a second factor."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pyotp
import pytest
from cryptography.fernet import Fernet
from playwright.sync_api import expect

from dashboard.accounts import links, manage
from tests.browser.fixtures import LAUNCH_OPTIONS
from tests.browser.harness import free_port, running_server, wait_for
from tests.dashboard import clinic

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")]

PASSWORD, KEY = "lantern orchard gravel", Fernet.generate_key()
CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"


@pytest.fixture
def server(tmp_path):
    """The manual's own nginx block, with this test's ports and paths."""
    workspace, outer, inner = tmp_path / "workspace", free_port(), free_port()
    clinic.publish(workspace, clinic.patients().rename(lambda each: f"NHI.{each}"))
    settings = f'public_url = "https://localhost:{outer}"\nlink_key = "{KEY.decode()}"'
    (workspace / "dashboard.toml").write_text(settings)
    files = ["-keyout", tmp_path / "riskboard.key", "-out", tmp_path / "riskboard.crt"]
    subprocess.run(["openssl", *CERTIFICATE.split(), *files], check=True, capture_output=True)
    manual = (Path(__file__).parents[2] / "docs" / "security.md").read_text(encoding="utf-8")
    block = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    block = block.replace("listen 443", f"listen 127.0.0.1:{outer}").replace(":8501", f":{inner}")
    block = re.sub("/etc/ssl|/var/log/nginx", str(tmp_path), block)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    process = "daemon off; master_process off; pid nginx.pid; error_log error.log info; events {}"
    (tmp_path / "nginx.conf").write_text(f"{process} http {{ access_log off; {folders} {block} }}")
    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]) as nginx:
        try:
            with running_server(workspace, tmp_path / "server.log", port=inner) as running:
                wait_for((tmp_path / "nginx.pid").exists, 10)
                yield running
        finally:
            nginx.terminate()


def press_in_the_clinical_system(page, server, field, value):
    form = f'<form method="post" action="{server.url}/open"><input name="{field}" value="{value}"></form>'
    page.route("https://clinical.example/", lambda route: route.fulfill(content_type="text/html", body=form))
    page.goto("https://clinical.example/")
    page.locator("input").press("Enter")


def test_a_link_survives_sign_in_and_leaves_no_id_in_history_or_logs(server, chromium, tmp_path):
    gp = server.account("gp", practices=["A"])
    link = manage.reset_password(manage.command_line(server.workspace), gp.username)
    links.redeem_link(server.workspace, link.split("token=")[1], PASSWORD)
    # Only a browser with a profile on disk keeps a history.
    with chromium.browser_type.launch_persistent_context(
        tmp_path / "profile", ignore_https_errors=True, **LAUNCH_OPTIONS
    ) as context:
        page = context.pages[0]
        press_in_the_clinical_system(page, server, "id", "NHI.A07")
        page.get_by_label("Username").fill(gp.username)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        app = pyotp.TOTP(page.locator("code").inner_text().replace(" ", ""))
        page.get_by_label("code from the app").fill(app.now())
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Patient A-07")

        page.goto(f"{server.url}/open?link={Fernet(KEY).encrypt(b'id=NHI.A08').decode()}")
        expect(page.get_by_role("heading", level=1)).to_have_text("Patient A-08")

        press_in_the_clinical_system(page, server, "id", "NHI.B01")
        page.get_by_role("link", name="Search your patients").press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Find a patient")

    with closing(sqlite3.connect(tmp_path / "profile" / "Default" / "History")) as history:
        addresses = " ".join(
            f"{url} {title}" for url, title in history.execute("SELECT url, title FROM urls")
        )
    logs = "".join(path.read_text() for path in tmp_path.glob("*.log"))
    assert "/patient?visit=" in addresses and "POST /open 303" in logs
    assert not re.search(r"NHI\.|Patient [AB]", addresses + logs)
    seen = [
        (action, *patients) for action, _, patients in clinic.audited(server.workspace) if "patient" in action
    ]
    assert seen == [
        *((action, each) for each in ("NHI.A07", "NHI.A08") for action in ("patient link", "patient view")),
        ("patient link refused",),
    ]
