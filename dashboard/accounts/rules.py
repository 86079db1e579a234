"""What makes a local account valid."""

import re
from difflib import get_close_matches

from dashboard.published import published_run
from dashboard.viewer import ROLES, Viewer
from scoring.errors import InputError
from scoring.queries.patients import named_gp, usual_gps
from scoring.queries.scope import NOBODY

USERNAME = re.compile(r"[a-z0-9][a-z0-9._@-]{1,99}")
LONGEST_NAME = 100


def check_account(account: Viewer) -> None:
    if not USERNAME.fullmatch(account.username):
        raise InputError("A username is 2 to 100 letters, digits, dots, hyphens, underscores or @ signs.")
    if not account.name.strip() or len(account.name) > LONGEST_NAME:
        raise InputError(f"Give the person's name, in at most {LONGEST_NAME} characters.")
    role, scope = ROLES[account.role], account.scope
    granted = (account.practices, account.networks, account.hospitals, account.all_patients)
    if granted != (scope.practices, scope.networks, scope.hospitals, scope.everyone):
        raise InputError(
            f"That grant does not fit the role {role}. GPs and coordinators are granted practices "
            "or networks, hospital clinicians hospitals, and the other roles no patients."
        )
    if account.is_clinician and not any(granted):
        unit = "hospital" if account.role == "hospital" else "practice or network"
        raise InputError(f"The role {role} needs at least one {unit}, or the grant of all patients.")


def check_units(account: Viewer, before: Viewer | None) -> None:
    if not (run := published_run(account.workspace)):
        return
    manifest, held = run.manifest, before.scope if before else NOBODY
    for kind, added, known in (
        ("practice", account.practices - held.practices, list(manifest.practices)),
        ("network", account.networks - held.networks, manifest.networks),
        ("hospital", account.hospitals - held.hospitals, list(manifest.hospitals)),
    ):
        if unknown := added.difference(known):
            instead = "practices" if kind == "network" and manifest.practices else "all patients"
            hint = f"Its ids include {', '.join(sorted(known)[:5])}" if known else f"Grant {instead} instead"
            raise InputError(f"The published run has no {kind} '{min(unknown)}'. {hint}.")


def usual_gp_warning(account: Viewer) -> str:
    """A warning if the account's usual GP matches no patient, or several practices; otherwise empty.

    It is not an error, as a new GP may be given an account before the records name them.
    """
    if not (account.usual_gp and (run := published_run(account.workspace))):
        return ""
    known = usual_gps(run, account.scope)
    if len(practices := known.get(account.usual_gp, [])) > 1:
        return (
            f"'{account.usual_gp}' is a usual GP at {len(practices)} of this account's practices. "
            f"If they are different people, add this one's practice, as in "
            f"'{account.usual_gp} ({practices[0]})'."
        )
    if named_gp(run, known, account.usual_gp):
        return ""
    warning = (
        f"None of this account's patients has the usual GP '{account.usual_gp}', "
        "so its list will open on the whole practice."
    )
    similar = ", ".join(get_close_matches(account.usual_gp, known, cutoff=0.4))
    return f"{warning} Similar names in the records: {similar}." if similar else warning
