"""Encrypts what travels in an address, so that only the server can read it, and only for one account."""

import base64
import hmac
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from dashboard.viewer import Viewer
from scoring.state.database import database


def lasting_key(workspace: Path, purpose: bytes = b"addresses") -> bytes:
    """An encryption key that is derived from the workspace's secret, and so survives a restart."""
    with database(workspace) as connection:
        secret = connection.execute("SELECT secret FROM workspace_key").fetchone()[0]
    return hmac.digest(secret, purpose, "sha512")


def seal(key: bytes, viewer: Viewer, purpose: str, content: bytes) -> str:
    sealed = AESSIV(key).encrypt(content, [purpose.encode(), viewer.username.encode()])
    return base64.urlsafe_b64encode(sealed).decode()


def unseal(key: bytes, viewer: Viewer, purpose: str, sealed: str) -> bytes:
    try:
        return AESSIV(key).decrypt(
            base64.urlsafe_b64decode(sealed), [purpose.encode(), viewer.username.encode()]
        )
    except (InvalidTag, ValueError):
        raise PermissionError("The link is another account's, or has lapsed.") from None
