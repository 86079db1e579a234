"""What holds while any call runs, whether it came from the command line or a notebook."""

import gc
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path

from scoring.errors import InputError, in_plain_words

PathName = str | PathLike[str]
WORKSPACE = "workspace"
PRIVATE_UMASK = 0o077
# Code lists and models are many small objects that live long. At Python's default of 700, searching them
# again and again for cycles takes a tenth of a small run.
OBJECTS_BETWEEN_COLLECTIONS = 50_000

# The name under which a call appears in the audit log.
caller = ContextVar("caller", default="library")

# A umask belongs to the whole process, so calls from several threads must not undo each other's.
_one_call_at_a_time = threading.RLock()


def path_of(name: PathName) -> Path:
    return Path(name).expanduser()


def model_names(models: str | Sequence[str] | None) -> tuple[str, ...]:
    return (models,) if isinstance(models, str) else tuple(models or ())


@contextmanager
def working_on(workspace: Path) -> Iterator[None]:
    """New files are private, and a failure that the user can put right is an InputError."""
    from scoring.runs.recovery import naming_damage

    try:
        with _private_process(), _collecting_seldom(), naming_damage(workspace):
            yield
    except (InputError, BrokenPipeError):
        raise
    except Exception as error:
        if (message := in_plain_words(error)) is None:
            raise
        raise InputError(message) from error


@contextmanager
def publishing_to(workspace: Path) -> Iterator[None]:
    """As `working_on`, for a call that puts the workspace to use by publishing a run in it."""
    from scoring.runs.backup import keep_from_expiring
    from scoring.runs.local_disk import require_local_disk

    with working_on(workspace):
        require_local_disk(workspace)
        keep_from_expiring(workspace)
        yield


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def _private_process() -> Iterator[None]:
    """Sets a private umask for the call. Afterwards it restores the umask and unsets any new variables."""
    with _one_call_at_a_time:
        umask, variables = os.umask(PRIVATE_UMASK), set(os.environ)
        try:
            yield
        finally:
            os.umask(umask)
            for name in os.environ.keys() - variables:
                del os.environ[name]
