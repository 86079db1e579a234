"""The first thing that every request meets: only our own host and origin get in."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dashboard.site import Site

LINK_PATH, HEALTH_PATH = "/open", "/health"
LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
LONGEST_BODY = 65_536
HEADERS = {
    "Content-Security-Policy": (
        # Streamlit runs a component's script from a blob, which only an allowed script can make.
        "default-src 'self'; script-src 'self' blob:; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; font-src 'self' data:; connect-src 'self'; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not no-referrer, under which browsers send a form's Origin as "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
}


def gate(app: ASGIApp, site: Site) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                if site.secure:
                    headers["Strict-Transport-Security"] = "max-age=31536000"
                if not scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        if scope["type"] == "lifespan" or not (refusal := _refusal(site, scope)):
            await app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await refusal(scope, receive, send_with_headers)

    return guarded


def _refusal(site: Site, scope: Scope) -> PlainTextResponse | None:
    headers = Headers(scope=scope)
    host, public = headers.get("host", "").lower(), site.settings.public_url
    # Any other host name is one that somebody else has pointed at this address.
    is_ours = host == urlsplit(public).netloc if public else LOOPBACK_HOST.fullmatch(host)
    if not (is_ours or (scope["path"] == HEALTH_PATH and LOOPBACK_HOST.fullmatch(host))):
        return PlainTextResponse(f"Riskboard is at {site.url}", 421)
    own_origin = public or f"http://{host}"
    # A clinical system posts its links from its own pages. The answer to them is only a redirect.
    if headers.get("origin", own_origin) != own_origin and scope["path"] != LINK_PATH:
        return PlainTextResponse("Requests from other sites are refused.", 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LONGEST_BODY:
        return PlainTextResponse("Riskboard takes no uploads.", 413)
    return None
