"""Links from a clinical system to one patient.

A browser's history file keeps every address that it is given, even the part after "#" and even one that is
redirected at once. So a patient's number is posted or arrives encrypted, and travels on only encrypted.
"""

from base64 import urlsafe_b64encode
from urllib.parse import parse_qsl, urlencode

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dashboard import audit
from dashboard.access.linked import follow_link
from dashboard.accounts.sealing import lasting_key
from dashboard.pages.clinical.visit_address import PARAMETER, sealed_visit
from dashboard.pages.clinical.visits import Visit
from dashboard.patient_views import patient_words
from dashboard.published import published_run
from dashboard.site import Site
from dashboard.viewer import Viewer
from dashboard.web.gate import LINK_PATH
from dashboard.web.responses import local_redirect, render, signed_in, site_of, to_sign_in
from dashboard.web.shell import render_watched
from scoring.errors import InputError
from scoring.queries.linked import PatientLink

# A link left waiting at the sign-in page must not open for whoever sits down later.
VALID_MINUTES = 15
MOST_FIELDS, LONGEST_FIELD = 5, 200
EXPIRED = (
    f"This link is over {VALID_MINUTES} minutes old, or was made with another key. "
    "Open the patient again from your clinical system."
)
MALFORMED = (
    "This link is not in a form that Riskboard takes. Tell whoever set it up: it must post or encrypt "
    "either id or record, and may add born as YYYY-MM-DD."
)
NOBODY = (
    "None of your patients matches this link. They may be in someone else's care, "
    "or not in Riskboard's records yet."
)


async def receive_link(request: Request) -> Response:
    """Encrypts a posted link. Another site's post carries no session cookie, but the redirect will."""
    form = await request.form(max_files=0, max_fields=MOST_FIELDS, max_part_size=LONGEST_FIELD)
    cipher = await run_in_threadpool(_cipher, site_of(request))
    token = cipher.encrypt(urlencode(form.multi_items()).encode()).decode()
    return local_redirect(f"{LINK_PATH}?{urlencode({'link': token})}")


def open_link(request: Request) -> Response:
    if set(request.query_params) - {"link"}:
        # Anything else may be a patient's number in plain text, which must not be passed on to sign-in.
        return local_redirect(LINK_PATH)
    if not (viewer := signed_in(request, active=True)):
        return to_sign_in(request)
    try:
        link = _read(site_of(request), request.query_params.get("link", ""))
    except InputError as error:
        audit.record(viewer, "patient link refused")
        return _nobody_opened(request, viewer, str(error), 400)
    run = published_run(viewer.workspace)
    patients, certain = follow_link(viewer, run, link)
    if not (run and patients):
        return _nobody_opened(request, viewer, NOBODY, 403)
    addresses = [_address_of(viewer, patient["patient_id"]) for patient in patients]
    if certain:
        return local_redirect(addresses[0])
    choices = list(zip(patients, addresses, strict=True))
    return render_watched(
        request, "link_choice.html", choices=choices, manifest=run.manifest, words=patient_words
    )


def _cipher(site: Site) -> MultiFernet:
    """Encrypts with the workspace's own key, and decrypts with that or the clinical system's."""
    keys = [Fernet(urlsafe_b64encode(lasting_key(site.workspace, b"patient links")[:32]))]
    if shared := site.settings.link_key:
        keys.append(Fernet(shared.get_secret_value()))
    return MultiFernet(keys)


def _read(site: Site, token: str) -> PatientLink:
    if not token:
        raise InputError(MALFORMED)
    try:
        text = _cipher(site).decrypt(token.encode(), ttl=VALID_MINUTES * 60)
    except InvalidToken:
        raise InputError(EXPIRED) from None
    try:
        # A blank field is left out, as a form sends one for whatever the clinical system does not know.
        fields = parse_qsl(text.decode(), strict_parsing=True)
        if len(dict(fields)) < len(fields):
            raise InputError(MALFORMED)
        return PatientLink.model_validate(dict(fields))
    except ValueError:
        raise InputError(MALFORMED) from None


def _address_of(viewer: Viewer, patient_id: str) -> str:
    return f"/patient?{urlencode({PARAMETER: sealed_visit(viewer, Visit(patient_id))})}"


def _nobody_opened(request: Request, viewer: Viewer, reason: str, status: int) -> Response:
    return render(request, "link_refused.html", status, reason=reason, viewer=viewer)


ROUTES = [Route(LINK_PATH, open_link), Route(LINK_PATH, receive_link, methods=["POST"])]
