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

from dashboard.accounts.claims import account_from, is_complete, username_from
from dashboard.accounts.sessions import refuse_without_role, start_vouched_session
from dashboard.accounts.tokens import new_token
from dashboard.site import OpenIdSettings, Site
from dashboard.web.responses import enter
from dashboard.web.signin import sign_in_page
from scoring.errors import InputError

CALLBACK = "/signin/oidc/callback"
SECONDS_TO_SIGN_IN = 600
CLOCK_SKEW = 120
UNVERIFIED = "Your organisation's sign-in could not be verified. Try again."
INCOMPLETE = (
    "Your organisation's sign-in did not give your role, or where you work. If it happens again, "
    "tell your administrator that the ID token lacks these claims and that userinfo failed."
)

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
        state = new_token()
        request.session.update(state=state, next=request.query_params.get("next", "/"), left_at=time.time())
        try:
            # The provider's own session outlives ours, and would let in whoever next sits at this browser.
            return await provider.authorize_redirect(
                request, site.url + CALLBACK, state=state, prompt="login", max_age=0
            )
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
        if "userinfo_endpoint" not in provider.server_metadata:
            return claims
        try:
            further = await provider.userinfo(token=token)
            described = further["sub"]
        except Exception as error:
            # AD FS, and Entra ID with a custom scope, issue access tokens that their own userinfo refuses.
            if is_complete(site.workspace, settings, claims):
                return claims
            raise InputError(INCOMPLETE) from error
        if described != claims["sub"]:
            raise ValueError("The provider described someone else.")
        return {**further, **claims}

    async def come_back(request: Request) -> Response:
        # The cookie holds only the latest attempt. An earlier tab must not be sent to that one's patient.
        is_latest = request.query_params.get("state") == request.session.get("state")
        wanted = request.session.pop("next", "/") if is_latest else "/"
        try:
            claims = await verified_claims(request)
        except Exception as error:
            log.exception("An OpenID Connect sign-in could not be completed.")
            problem = str(error) if isinstance(error, InputError) else UNVERIFIED
            return await run_in_threadpool(sign_in_page, request, problem, wanted=wanted)
        return await run_in_threadpool(admit, request, claims, wanted)

    def admit(request: Request, claims: dict[str, Any], wanted: str) -> Response:
        try:
            if not (account := account_from(site.workspace, settings, claims)):
                refuse_without_role(site.workspace, username_from(claims))
            token = start_vouched_session(account, "OpenID Connect")
        except InputError as error:
            return sign_in_page(request, str(error), wanted=wanted)
        return enter(request, token, wanted)

    attempt = Middleware(
        SessionMiddleware,
        secret_key=new_token(),
        session_cookie=site.cookie("oidc"),
        max_age=SECONDS_TO_SIGN_IN,
        https_only=site.secure,
    )
    return [
        Route("/signin/oidc", leave, middleware=[attempt]),
        Route(CALLBACK, come_back, middleware=[attempt]),
    ]
