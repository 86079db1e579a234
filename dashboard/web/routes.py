"""Every address that the server answers."""

from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from assets import ASSETS
from dashboard.site import Site
from dashboard.web import patient_link, review_routes, shell, signin
from dashboard.web.export_route import export
from dashboard.web.gate import HEALTH_PATH, gate
from dashboard.web.health import health
from dashboard.web.responses import render
from dashboard.web.streamlit_adapter.application import streamlit_application
from dashboard.web.streamlit_adapter.routes import streamlit_routes
from scoring.errors import InputError


def create_app(site: Site) -> ASGIApp:
    streamlit = streamlit_application(site)
    routes: list[BaseRoute] = [
        *signin.ROUTES,
        *review_routes.ROUTES,
        *patient_link.ROUTES,
        Route("/export/{name}.{format}", export),
        Route(HEALTH_PATH, health),
        Route("/session", shell.session, methods=["GET", "POST"]),
        Mount("/theme", StaticFiles(directory=ASSETS / "theme" / "public")),
        Route(shell.PLOTLY_ADDRESS, shell.plotly_script),
        *streamlit_routes(streamlit),
        Route("/", shell.page),
        Route("/{page}", shell.page),
    ]
    if site.settings.oidc:
        from dashboard.web.oidc import oidc_routes

        routes += oidc_routes(site, site.settings.oidc)
    failures = dict.fromkeys((HTTPException, PermissionError, InputError, Exception), _failure_page)
    server = Starlette(routes=routes, lifespan=streamlit.lifespan(), exception_handlers=failures)
    server.router.redirect_slashes = False  # Its redirects would name http:// behind a TLS proxy.
    server.state.site = site
    return gate(server, site)


def _failure_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, ""
    elif isinstance(error, InputError):
        status, message = 400, str(error)
    elif isinstance(error, PermissionError) and error.errno is None:
        status, message = 403, str(error)
    else:
        status, message = 500, "Something went wrong. If it happens again, tell your administrator."
    heading = "No access" if status == 403 else HTTPStatus(status).phrase.capitalize()
    return render(request, "failure.html", status, heading=heading, message=message)
