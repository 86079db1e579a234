"""Plain HTML forms for signing in and out, giving a code, and choosing a password."""

from urllib.parse import urlencode

import segno
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dashboard.accounts import demo, links, passwords, second_factor
from dashboard.accounts.sessions import Code, demo_is_open, end_session
from dashboard.accounts.store import is_local
from dashboard.ui.navigation import MENUS, PAGES
from dashboard.viewer import ROLES
from dashboard.web.responses import (
    Form,
    enter,
    form_route,
    local_redirect,
    render,
    session_token,
    signed_in,
    site_of,
    to_sign_in,
)
from scoring.errors import InputError

CODE_PAGE = "/signin/code"


def sign_in_page(request: Request, problem: str = "", username: str = "", wanted: str = "") -> Response:
    site = site_of(request)
    roles = [(role, ROLES[role], sight) for role, sight in demo.SIGHTS.items()] if demo_is_open(site) else []
    other_way_in = roles or site.settings.oidc
    return render(
        request,
        "signin.html",
        401 if problem else 200,
        problem=problem,
        username=username,
        wanted=wanted or _wanted(request),
        demo_roles=roles,
        single_sign_on=site.settings.oidc is not None,
        passwords=not other_way_in or passwords.anyone_has_a_password(site.workspace),
    )


def sign_in(request: Request, form: Form) -> Response:
    username, password = form.get("username", ""), form.get("password", "")
    try:
        token = passwords.sign_in(site_of(request).workspace, username, password, code=_first_step(request))
    except InputError as error:
        return sign_in_page(request, str(error), username)
    return _after_password(request, token)


def _wanted(request: Request) -> str:
    return request.query_params.get("next", "/")


def _first_step(request: Request) -> Code:
    return Code.AWAITED if site_of(request).asks_for_codes else Code.NOT_ASKED


def _after_password(request: Request, token: str) -> Response:
    if site_of(request).asks_for_codes:
        return enter(request, token, f"{CODE_PAGE}?{urlencode({'next': _wanted(request)})}")
    return enter(request, token, _wanted(request))


def code_page(request: Request, problem: str = "") -> Response:
    if signed_in(request):  # They gave the code in another tab.
        return local_redirect(_wanted(request))
    if not (challenge := second_factor.challenge_for(site_of(request), session_token(request))):
        return sign_in_page(request, problem)
    # The picture is made here and sent inside the page, so the secret is in no address.
    qr_code = challenge.setup_uri and segno.make(challenge.setup_uri).svg_data_uri(scale=4, light="white")
    return render(
        request,
        "code.html",
        401 if problem else 200,
        problem=problem,
        challenge=challenge,
        qr_code=qr_code,
        wanted=_wanted(request),
    )


def give_code(request: Request, form: Form) -> Response:
    try:
        token = second_factor.answer(site_of(request), session_token(request), form.get("code", ""))
    except InputError as error:
        return code_page(request, str(error))
    return enter(request, token, _wanted(request))


def pick_demo_role(request: Request, form: Form) -> Response:
    token = demo.start_demo_session(site_of(request), form.get("role", ""))
    return enter(request, token, _open_to(form["role"], _wanted(request)))


def _open_to(role: str, address: str) -> str:
    """The address, or "/" if it names a page that this role does not have."""
    page = address.partition("?")[0].removeprefix("/")
    pages = next(menu for each, menu in MENUS.items() if each == role)
    return "/" if page in PAGES and page not in pages else address


def sign_out(request: Request, _form: Form) -> Response:
    site = site_of(request)
    end_session(site, session_token(request))
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(site.cookie(), httponly=True, secure=site.secure)
    return response


def welcome_page(request: Request, problem: str = "", form: Form | None = None) -> Response:
    holder = links.link_holder(site_of(request).workspace, request.query_params.get("token", ""))
    return render(
        request, "welcome.html", 400 if problem else 200, holder=holder, problem=problem, form=form or {}
    )


def welcome(request: Request, form: Form) -> Response:
    workspace, link = site_of(request).workspace, request.query_params.get("token", "")
    try:
        token = links.redeem_link(
            workspace,
            link,
            _chosen(form),
            form.get("username", ""),
            form.get("name", ""),
            code=_first_step(request),
        )
    except InputError as error:
        return welcome_page(request, str(error), form)
    return _after_password(request, token)


def password_page(request: Request, problem: str = "") -> Response:
    if not (viewer := signed_in(request)):
        return to_sign_in(request)
    if not is_local(viewer.username):
        raise PermissionError("This account has no Riskboard password.")
    if "changed" in request.query_params:
        return render(request, "password_changed.html")
    return render(request, "password.html", 400 if problem else 200, holder=viewer.username, problem=problem)


def change_password(request: Request, form: Form) -> Response:
    if not (viewer := signed_in(request)):
        return to_sign_in(request)
    # Where codes are asked for, the session that this one replaces has given its own.
    code = Code.GIVEN if site_of(request).asks_for_codes else Code.NOT_ASKED
    try:
        current = form.get("current", "")
        token = passwords.sign_in(
            viewer.workspace, viewer.username, current, new_password=_chosen(form), code=code
        )
    except InputError as error:
        return password_page(request, str(error))
    return enter(request, token, "/password?changed=yes")


def _chosen(form: Form) -> str:
    if form.get("password") != form.get("again"):
        raise InputError("The two new passwords differ.")
    return form.get("password", "")


ROUTES = [
    Route("/signin", sign_in_page),
    Route("/signin", form_route(sign_in), methods=["POST"]),
    Route(CODE_PAGE, code_page),
    Route(CODE_PAGE, form_route(give_code), methods=["POST"]),
    Route("/signin/demo", form_route(pick_demo_role), methods=["POST"]),
    Route("/signout", form_route(sign_out), methods=["POST"]),
    Route("/welcome", welcome_page),
    Route("/welcome", form_route(welcome), methods=["POST"]),
    Route("/password", password_page),
    Route("/password", form_route(change_password), methods=["POST"]),
]
