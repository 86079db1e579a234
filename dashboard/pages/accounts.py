"""The administrator's list of accounts."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import streamlit as st

from dashboard.accounts import manage
from dashboard.accounts.links import VALID_HOURS
from dashboard.accounts.rules import usual_gp_warning
from dashboard.accounts.store import describe_grants, is_local
from dashboard.charts.exhibit import Exhibit
from dashboard.ui.context import current_run, current_site, current_viewer
from dashboard.ui.layout import show_exhibit
from dashboard.ui.markdown import escape
from dashboard.viewer import CLINICAL_ROLES, ROLES, Viewer
from scoring.errors import InputError
from scoring.runs.manifest import Unit


def show() -> None:
    admin = current_viewer()
    listings = {listing.account.username: listing for listing in manage.list_accounts(admin)}
    table, editor = st.columns([3, 2], gap="large")
    with table:
        _show_outcome()
        show_exhibit(_overview(list(listings.values())))
    with editor, st.container(border=True):
        chosen = st.selectbox(
            "Account to change",
            [username for username in listings if username != admin.username],
            format_func=lambda username: f"{listings[username].account.name} ({username})",
            index=None,
            placeholder="None: add a new account",
        )
        if chosen:
            _edit(listings[chosen])
        else:
            _add(admin)


def _overview(listings: list[manage.Listing]) -> Exhibit:
    table = {
        "Name": [each.account.name for each in listings],
        "Username": [each.account.username for each in listings],
        "Role and patients": [describe_grants(each.account) for each in listings],
        "Status": [_status(each) for each in listings],
    }
    return Exhibit("Accounts", "A change takes effect at once, even in an open tab.", table)


def _status(listing: manage.Listing) -> str:
    needs_code = current_site().asks_for_codes and is_local(listing.account.username)
    if listing.status == "active" and needs_code and not listing.has_authenticator:
        return "No authenticator yet"
    return listing.status.capitalize()


def _add(admin: Viewer) -> None:
    key = f"new-{st.session_state.get('accounts_changed', 0)}"
    username = st.text_input("Username", key=f"{key}-username")
    account = _fields(Viewer(admin.workspace, username, "", "gp"), key)
    if st.button("Add account", type="primary"):
        _act(lambda: manage.add_account(admin, account), f"Added {username}.", account)


def _edit(listing: manage.Listing) -> None:
    admin, account, username = current_viewer(), listing.account, listing.account.username
    if is_local(username):
        # The fields are keyed on the stored account, so they reset if another administrator changes it.
        account = _fields(account, repr(account))
    else:
        st.caption("This account's name, role and grants come with each sign-in.")
    with st.container(horizontal=True):
        if is_local(username) and st.button("Save changes", type="primary"):
            _act(lambda: manage.change_account(admin, account), f"Saved {username}.", account)
        secrets = "password and authenticator" if listing.has_authenticator else "password"
        if is_local(username) and listing.status != "disabled" and st.button(f"Reset {secrets}"):
            _act(lambda: manage.reset_password(admin, username), f"Cancelled the {secrets} of {username}.")
        if listing.status in ("disabled", "locked") and st.button("Enable"):
            _act(lambda: manage.set_enabled(admin, username, True), f"Enabled {username}.")
        if listing.status != "disabled" and st.button("Disable"):
            _act(lambda: manage.set_enabled(admin, username, False), f"Disabled and signed out {username}.")


def _fields(account: Viewer, key: str) -> Viewer:
    left, right = st.columns(2)
    name = left.text_input("Name", account.name, key=f"{key}-name")
    roles = list(ROLES)
    role = right.selectbox("Role", roles, roles.index(account.role), ROLES.__getitem__, key=f"{key}-role")
    edited = Viewer(account.workspace, account.username, name.strip(), role, demo=account.demo)
    if role not in CLINICAL_ROLES:
        return edited
    if st.checkbox("All patients, at every practice and hospital", account.all_patients, key=f"{key}-all"):
        edited = replace(edited, all_patients=True)
    elif role == "hospital":
        edited = replace(edited, hospitals=_pick("hospitals", account.hospitals, key))
    else:
        networks = _pick_networks(account.networks, key)
        edited = replace(edited, networks=networks, practices=_pick("practices", account.practices, key))
    if role == "gp":
        usual_gp = st.text_input(
            "Name as usual GP in the records (optional)", account.usual_gp or "", key=f"{key}-gp"
        )
        edited = replace(edited, usual_gp=usual_gp.strip() or None)
    return edited


def _pick(kind: str, granted: frozenset[str], key: str) -> frozenset[str]:
    run = current_run()
    known: Mapping[str, Unit] = getattr(run.manifest, kind) if run else {}
    if run and not known and not granted:
        st.caption(f"The records name no {kind}, so this account sees nobody without “All patients”.")
        return granted
    names = {unit_id: f"{unit.name} ({unit_id})" for unit_id, unit in known.items() if unit.name != unit_id}
    picked = st.multiselect(
        kind.capitalize(),
        sorted(known.keys() | granted),
        sorted(granted),
        format_func=lambda unit_id: names.get(unit_id, unit_id),
        accept_new_options=not known,
        key=f"{key}-{kind}",
    )
    return frozenset(picked)


def _pick_networks(granted: frozenset[str], key: str) -> frozenset[str]:
    run = current_run()
    if not (choices := granted.union(run.manifest.networks if run else ())):
        return granted
    meaning = "A network grants whichever practices are in it in the latest records."
    picked = st.multiselect("Networks", sorted(choices), sorted(granted), help=meaning, key=f"{key}-networks")
    return frozenset(picked)


def _act(change: Callable[[], str | None], done: str, saved: Viewer | None = None) -> None:
    """Runs `change`, then redraws the page with the outcome. It may return the path of a password link."""
    try:
        st.session_state["account_outcome"] = (done, change(), usual_gp_warning(saved) if saved else "")
    except InputError as error:
        st.error(escape(error))
        return
    st.session_state["accounts_changed"] = st.session_state.get("accounts_changed", 0) + 1
    st.rerun()


def _show_outcome() -> None:
    done, link, warning = st.session_state.pop("account_outcome", ("", None, ""))
    if link:
        advice = f"Give them this link to choose a password. It works once, within {VALID_HOURS} hours."
        st.success(f"{escape(done)} {advice} Copy it now: it is not shown again.")
        st.code(current_site().url + link, language=None, wrap_lines=True)
    elif done:
        st.success(escape(done))
    if warning:
        st.warning(escape(warning))
