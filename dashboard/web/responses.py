"""What the routes share: templates, cookies, and forms that only our own pages can submit."""

import hmac
import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlencode

from anyio import CapacityLimiter, to_thread
from jinja2 import Environment, FileSystemLoader
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from assets import ASSETS
from dashboard.accounts.sessions import end_session, viewer_for
from dashboard.accounts.tokens import new_token
from dashboard.site import Site
from dashboard.viewer import Viewer

TEMPLATES = Environment(loader=FileSystemLoader(ASSETS / "templates"), autoescape=True, auto_reload=False)
LOCAL_PATH = re.compile(r"/(?!/)[\w./-]*(\?[!-~]*)?", re.ASCII)
MOST_FORM_FIELDS, LONGEST_FORM_FIELD = 10, 16_384

Form = dict[str, str]


def site_of(request: HTTPConnection) -> Site:
    return request.app.state.site


def session_token(request: HTTPConnection) -> str:
    return request.cookies.get(site_of(request).cookie(), "")


def signed_in(request: HTTPConnection, *, active: bool = False) -> Viewer | None:
    return viewer_for(site_of(request), session_token(request), active=active)


def set_cookie(request: Request, response: Response, purpose: str, value: str) -> None:
    """Sets a cookie with no expiry, so that closing the browser drops it."""
    site = site_of(request)
    response.set_cookie(site.cookie(purpose), value, httponly=True, samesite="lax", secure=site.secure)


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    csrf = request.cookies.get(site_of(request).cookie("form")) or new_token()
    response = HTMLResponse(TEMPLATES.get_template(template).render(csrf=csrf, **values), status)
    if status != 404:  # A browser's own request for an icon must not replace an open form's cookie.
        set_cookie(request, response, "form", csrf)
    return response


def form_route(handle: Callable[[Request, Form], Response]) -> Callable[[Request], Awaitable[Response]]:
    """Give `handle` the submitted fields, off the event loop, if the form came from one of our pages."""

    # Threads of its own, so that a flood of sign-ins cannot hold up people who are already in.
    threads = CapacityLimiter(4)

    async def endpoint(request: Request) -> Response:
        fields = await request.form(
            max_files=0, max_fields=MOST_FORM_FIELDS, max_part_size=LONGEST_FORM_FIELD
        )
        form = {name: str(value) for name, value in fields.items()}
        expected = request.cookies.get(site_of(request).cookie("form"))
        if not expected or not hmac.compare_digest(expected.encode(), form.get("csrf", "").encode()):
            raise PermissionError("This form has expired. Go back, reload the page and try again.")
        return await to_thread.run_sync(handle, request, form, limiter=threads)

    return endpoint


def to_sign_in(request: Request) -> Response:
    wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
    return RedirectResponse("/signin" if wanted == "/" else f"/signin?{urlencode({'next': wanted})}", 303)


def local_redirect(wanted: str) -> Response:
    """Redirects to `wanted` if it is one of our own addresses, and otherwise to the first page."""
    return RedirectResponse(wanted if LOCAL_PATH.fullmatch(wanted) else "/", 303)


def enter(request: Request, token: str, wanted: str = "/") -> Response:
    """Sets the new session's cookie, ends any old session, and redirects to `wanted` if it is local."""
    if previous := session_token(request):
        end_session(site_of(request), previous)
    response = local_redirect(wanted)
    set_cookie(request, response, "session", token)
    return response
