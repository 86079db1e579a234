"""Starting the dashboard."""

import gc
import os
import socket
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from dashboard.accounts.links import VALID_HOURS, first_administrator_link
from dashboard.accounts.sessions import demo_is_open
from dashboard.published import start_up_warnings
from dashboard.site import LOOPBACK, SETTINGS_FILE, Site, note_port, read_settings
from dashboard.web.logs import withhold_values_from_logs
from dashboard.web.streamlit_adapter.settings import configure_streamlit
from scoring.errors import InputError
from scoring.runs.backup import keep_from_expiring
from scoring.runs.local_disk import require_local_disk
from scoring.runs.nightly_record import expect_nightly_runs
from scoring.state.database import FILE_NAME, database

LONGEST_MESSAGE = 2**20


def serve(
    workspace: Path,
    port: int,
    host: str = "127.0.0.1",
    demo: bool = False,
    on_listening: Callable[[str], object] | None = None,
    expect_nightly: bool = False,
) -> None:
    """Serve until interrupted. `on_listening` is given the address as soon as a browser can open it."""
    os.umask(0o077)
    require_local_disk(workspace)
    settings = read_settings(workspace)
    if host not in LOOPBACK and not settings.public_url:
        raise InputError(
            f"On {host}, passwords and patient data would cross the network unencrypted. Put a TLS proxy "
            f"in front, and give its address as public_url in {workspace / SETTINGS_FILE}."
        )
    with _listen(host, port) as listener:
        site = Site(workspace.resolve(), listener.getsockname()[1], settings, demo)
        _prepare_workspace(site.workspace)
        keep_from_expiring(site.workspace)
        if expect_nightly:
            expect_nightly_runs(site.workspace)
        note_port(site)
        _announce(site)
        if on_listening:
            on_listening(site.url)
        _run(site, listener)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port."
        ) from None
    # Pages are drawn in many small messages, which would otherwise wait 40 ms for each other.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _prepare_workspace(workspace: Path) -> None:
    try:
        with database(workspace):
            workspace.chmod(0o700)  # It may have been made, copied or restored by hand.
    except OSError as error:
        raise InputError(f"Cannot use '{workspace}' as a private workspace: {error.strerror}.") from None


def _announce(site: Site) -> None:
    lines = [f"Riskboard is at {site.url} (Ctrl+C stops it)"]
    lines += start_up_warnings(site.workspace)
    if not (demo_is_open(site) or site.settings.oidc) and (link := first_administrator_link(site.workspace)):
        lines.append(f"Create the administrator with this link. It works once, within {VALID_HOURS} hours:")
        lines.append(site.url + link)
    print("\n".join(lines), file=sys.stderr, flush=True)


def _run(site: Site, listener: socket.socket) -> None:
    withhold_values_from_logs()
    configure_streamlit()
    import uvicorn

    from dashboard.web.routes import create_app

    config = uvicorn.Config(
        create_app(site),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws_max_size=LONGEST_MESSAGE,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
    )
    config.load()
    threading.Thread(target=_load_pages, daemon=True).start()
    # While one connection stays open, the others need not rebuild SQLite's write-ahead log each time.
    with closing(sqlite3.connect(site.workspace / FILE_NAME)) as idle, suppress(KeyboardInterrupt):
        idle.execute("PRAGMA user_version").fetchall()
        uvicorn.Server(config).run([listener])


def _load_pages() -> None:
    """Import the pages' libraries while the first visitor is signing in."""
    from dashboard.ui.navigation import PAGES, load_page

    for path in PAGES:
        load_page(path)
    gc.freeze()  # Modules live for ever, so collections need not walk them.
