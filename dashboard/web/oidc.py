"""Signing in through the organisation's OpenID Connect provider: the code flow, with PKCE and a nonce."""

import logging
import math
import time
from typing import Any

from authlib.integrations.starlette_client import OAuth
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dashboard.accounts.claims import account_from, username_from
from dashboard.accounts.sessions import refuse_without_role, start_vouched_session
from dashboard.accounts.tokens import new_token
from dashboard.site import OpenIdSettings, Site
from dashboard.web.responses import enter
from dashboard.web.signin import sign_in_page
from scoring.errors import InputError

CALLBACK = "/signin/oidc/callback"
SECONDS_TO_SIGN_IN = 600
CLOCK_SKEW = 120

log = logging.getLogger(__name__)


def oidc_routes(site: Site, settings: OpenIdSettings) -> list[Route]:
    provider = OAuth().register(
        "provider",
        client_id=settings.client_id,
        client_secret=settings.client_secret.get_secret_value(),
        server_metadata_url=f"{settings.issuer}/.well-known/openid-configuration",
        client_kwargs={"scope": settings.scopes, "code_challenge_method": "S256"},
    )

    async def leave(request: Request) -> Response:
        request.session.update(next=request.query_params.get("next", "/"), left_at=time.time())
        try:
            # The provider's own session outlives ours, and would let in whoever next sits at this browser.
            return await provider.authorize_redirect(request, site.url + CALLBACK, prompt="login", max_age=0)
        except Exception:
            log.exception("The OpenID Connect provider could not be reached.")
            problem = "Your organisation's sign-in service cannot be reached. Try again shortly."
            return await run_in_threadpool(sign_in_page, request, problem)

    async def verified_claims(request: Request) -> dict[str, Any]:
        expected = {
            "sub": {"essential": True},
            "iss": {"essential": True, "values": [settings.issuer, f"{settings.issuer}/"]},
            "aud": {"essential": True, "values": [settings.client_id]},
        }
        token = await provider.authorize_access_token(request, claims_options=expected, leeway=CLOCK_SKEW)
        claims = dict(token["userinfo"])
        if claims.get("auth_time", math.inf) < request.session["left_at"] - CLOCK_SKEW:
            raise ValueError("The provider did not ask who is there.")
        # In the code flow, a provider may keep all but the subject out of the ID token.
        if "userinfo_endpoint" in provider.server_metadata:
            further = await provider.userinfo(token=token)
            if further["sub"] != claims["sub"]:
                raise ValueError("The provider described someone else.")
            claims = {**further, **claims}
        return claims

    async def come_back(request: Request) -> Response:
        try:
            claims = await verified_claims(request)
        except Exception:
            log.exception("An OpenID Connect sign-in could not be verified.")
            problem = "Your organisation's sign-in could not be verified. Try again."
            return await run_in_threadpool(sign_in_page, request, problem)
        return await run_in_threadpool(admit, request, claims)

    def admit(request: Request, claims: dict[str, Any]) -> Response:
        try:
            if not (account := account_from(site.workspace, settings, claims)):
                refuse_without_role(site.workspace, username_from(claims))
            token = start_vouched_session(account, "OpenID Connect")
        except InputError as error:
            return sign_in_page(request, str(error))
        return enter(request, token, request.session.pop("next", "/"))

    state = Middleware(
        SessionMiddleware,
        secret_key=new_token(),
        session_cookie=site.cookie("oidc"),
        max_age=SECONDS_TO_SIGN_IN,
        https_only=site.secure,
    )
    return [Route("/signin/oidc", leave, middleware=[state]), Route(CALLBACK, come_back, middleware=[state])]
