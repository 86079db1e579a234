"""How this server is set up: the workspace's dashboard.toml, and what `serve` was told."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from cryptography.fernet import Fernet
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
)

from dashboard.viewer import Role
from scoring.errors import InputError

SETTINGS_FILE = "dashboard.toml"
PORT_FILE = "last-port"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
REVIEW_ACTIONS = ("Medicines changed", "Test ordered", "Referred", "Care plan made", "Patient declined")
ActionLabel = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]


def _encrypted(address: str) -> str:
    parts = urlsplit(address)
    if not parts.hostname or parts.scheme not in ("https", "http" if parts.hostname in LOOPBACK else "https"):
        raise ValueError("must start with https://, unless it is on this machine")
    return address.rstrip("/")


class OpenIdSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    issuer: str
    client_id: str
    client_secret: SecretStr
    # Our role for each value of the role claim. Someone with several gets the first listed.
    roles: dict[str, Role] = Field(min_length=1)
    scopes: str = "openid profile email"
    role_claim: str = "roles"
    practices_claim: str = "practices"
    networks_claim: str = "networks"
    hospitals_claim: str = "hospitals"
    usual_gp_claim: str = "usual_gp"
    # The value of the role claim that grants a clinician every patient.
    all_patients: str | None = None

    _check_issuer = field_validator("issuer")(_encrypted)

    @field_validator("scopes")
    @classmethod
    def _asking_for_an_id_token(cls, scopes: str) -> str:
        return " ".join(dict.fromkeys(["openid", *scopes.split()]))


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    public_url: str | None = None
    idle_minutes: float = Field(default=30, ge=2, le=720)
    oidc: OpenIdSettings | None = None
    # Shared with a clinical system that encrypts its links to patients.
    link_key: SecretStr | None = None
    # What a review can record as done.
    review_actions: tuple[ActionLabel, ...] = Field(default=REVIEW_ACTIONS, max_length=12)

    @field_validator("link_key")
    @classmethod
    def _a_fernet_key(cls, key: SecretStr) -> SecretStr:
        Fernet(key.get_secret_value())
        return key

    @field_validator("public_url")
    @classmethod
    def _as_a_browser_writes_it(cls, address: str) -> str:
        parts = urlsplit(_encrypted(address).lower())
        if parts.path or parts.query or parts.fragment:
            raise ValueError("must be a host name and port alone, with no path")
        return parts.geturl().removesuffix(":443" if parts.scheme == "https" else ":80")


@dataclass(frozen=True)
class Site:
    workspace: Path
    port: int
    settings: Settings
    demo: bool = False

    @property
    def url(self) -> str:
        return self.settings.public_url or f"http://localhost:{self.port}"

    @property
    def secure(self) -> bool:
        return self.url.startswith("https:")

    @property
    def asks_for_codes(self) -> bool:
        """Whether local accounts need a second factor, as they do once other machines can connect."""
        return self.settings.public_url is not None

    def cookie(self, purpose: str = "session") -> str:
        """A cookie's name.

        A local one includes the port, as browsers share cookies between a host's ports.
        """
        return f"__Host-riskboard-{purpose}" if self.secure else f"riskboard-{self.port}-{purpose}"


def read_settings(workspace: Path) -> Settings:
    path = workspace / SETTINGS_FILE
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise InputError(f"{path}: {'; '.join(faults)}") from None


@cache
def review_actions(workspace: Path) -> tuple[str, ...]:
    """The actions that a review can record. Like other settings, they change only at a restart."""
    return tuple(dict.fromkeys(read_settings(workspace).review_actions))


def note_port(site: Site) -> None:
    """Saves the server's port, so that `riskboard users` prints links that reach it."""
    (site.workspace / PORT_FILE).write_text(str(site.port), encoding="utf-8")


def last_port(workspace: Path) -> int | None:
    path = workspace / PORT_FILE
    text = path.read_text(encoding="utf-8").strip() if path.exists() else ""
    return int(text) if text.isdecimal() else None
