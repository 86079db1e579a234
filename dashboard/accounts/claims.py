"""From an OpenID Connect provider's claims to an account."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dashboard.site import OpenIdSettings
from dashboard.viewer import CLINICAL_ROLES, Viewer


def username_from(claims: Mapping[str, Any]) -> str:
    """Only the issuer and subject together are never reassigned (OpenID Connect Core, section 5.7)."""
    return f"sso:{claims['sub']}:{hashlib.sha256(claims['iss'].encode()).hexdigest()[:8]}"


def account_from(workspace: Path, settings: OpenIdSettings, claims: Mapping[str, Any]) -> Viewer | None:
    """None if no claim maps to a role."""
    held = _values(claims, settings.role_claim)
    role = next((role for value, role in settings.roles.items() if value in held), None)
    if role is None:
        return None
    names = (claims.get(claim) for claim in ("name", "preferred_username", "email", "sub"))
    by_registration = role in ("gp", "coordinator")
    return Viewer(
        workspace,
        username_from(claims),
        str(next(filter(None, names))),
        role,
        _values(claims, settings.practices_claim) if by_registration else frozenset(),
        _values(claims, settings.hospitals_claim) if role == "hospital" else frozenset(),
        all_patients=role in CLINICAL_ROLES and settings.all_patients in held,
        usual_gp=min(_values(claims, settings.usual_gp_claim), default=None),
        networks=_values(claims, settings.networks_claim) if by_registration else frozenset(),
    )


def is_complete(workspace: Path, settings: OpenIdSettings, claims: Mapping[str, Any]) -> bool:
    """Whether these claims settle someone's rights. Saving an account from fewer would take rights away."""
    if not (account := account_from(workspace, settings, claims)):
        return bool(_values(claims, settings.role_claim))
    has_grant = account.practices or account.networks or account.hospitals or account.all_patients
    return bool(has_grant) or not account.is_clinician


def _values(claims: Mapping[str, Any], name: str) -> frozenset[str]:
    """A claim is one value or a list. A dotted name reaches inside another, as in realm_access.roles."""
    if name not in claims:
        outer, _, inner = name.partition(".")
        return _values(claims[outer], inner) if isinstance(claims.get(outer), Mapping) else frozenset()
    values = claims[name] if isinstance(claims[name], list) else [claims[name]]
    return frozenset(str(value) for value in values if type(value) in (str, int) and value != "")
