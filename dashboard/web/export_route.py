"""The one way that a file leaves the dashboard."""

from datetime import UTC, datetime

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from dashboard import audit
from dashboard.exports.files import as_csv, as_excel, printable_tables
from dashboard.exports.links import FORMATS, build_export
from dashboard.published import published_run
from dashboard.viewer import Viewer
from dashboard.web.responses import signed_in, to_sign_in
from dashboard.web.shell import PLOTLY_ADDRESS, render_watched

EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
REFUSAL = "This export is not open to you, or its link has lapsed. Go back to the page and export again."


def export(request: Request) -> Response:
    if not (viewer := signed_in(request, active=True)):
        return to_sign_in(request)
    name, file_format = request.path_params["name"], request.path_params["format"]
    if file_format not in FORMATS:
        raise HTTPException(404)
    try:
        content = build_export(viewer, name, request.query_params.get("request", ""))
    except PermissionError:
        audit.record(viewer, "export refused")
        raise PermissionError(REFUSAL) from None
    now = datetime.now(UTC)
    notes = [*content.notes, _provenance(viewer, now)]
    if file_format == "html":
        tables = printable_tables(content)
        response = render_watched(
            request,
            "print.html",
            heading=content.title,
            notes=notes,
            tables=tables,
            exhibits=content.exhibits,
            plotly=PLOTLY_ADDRESS,
        )
    else:
        body, kind = (
            (as_csv(content), "text/csv") if file_format == "csv" else (as_excel(content, notes), EXCEL)
        )
        file_name = f"riskboard-{name}-{now:%Y-%m-%d}.{file_format}"
        response = Response(body, 200, {"Content-Disposition": f'attachment; filename="{file_name}"'}, kind)
    # A large export takes long enough for a revocation, or for real data to replace the demo's.
    if signed_in(request) != viewer:
        raise PermissionError(REFUSAL)
    audit.record(viewer, "export", f"{name}.{file_format} {content.detail}".strip(), content.patient_ids)
    return response


def _provenance(viewer: Viewer, now: datetime) -> str:
    exported = f"Exported by {viewer.name} on {now:%d %b %Y at %H:%M} UTC."
    if not (run := published_run(viewer.workspace)):
        return exported
    data = "Simulated data" if run.manifest.simulated else "Data"
    return f"{data} to {run.manifest.as_of:%d %b %Y}. {exported}"
