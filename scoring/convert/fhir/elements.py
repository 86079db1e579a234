"""FHIR's data types as plain text: references, dates, names and codes."""

import calendar
import re
from datetime import date, datetime
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]
MAX_FIELD_CHARACTERS = 100_000
BAD_DATE = "a date that is not written as 2018-12-31"


class MalformedError(ValueError):
    """One resource cannot be used. Its text is a reason, with no patient data."""


def every(node: Any, *path: str) -> list[Any]:
    """All values at the path, whichever of its steps are lists."""
    found = [node]
    for step in path:
        if not found:
            break
        values = [item.get(step) for item in found if isinstance(item, dict)]
        found = [
            v for value in values for v in (value if isinstance(value, list) else [value]) if v is not None
        ]
    return found


def first(node: Any, *path: str) -> Any:
    for place, step in enumerate(path, 1):
        node = node.get(step) if isinstance(node, dict) else None
        if isinstance(node, list):
            return next((found for item in node if (found := first(item, *path[place:])) is not None), None)
    return node


def text(node: Any, *path: str) -> str:
    value = first(node, *path)
    if value is None or isinstance(value, (dict, list)):
        return ""
    if len(written := str(value).strip()) > MAX_FIELD_CHARACTERS:
        raise MalformedError(f"a field over the limit of {MAX_FIELD_CHARACTERS:,} characters")
    return written if written.isascii() else written.encode(errors="replace").decode()


def codes(node: Any, *path: str) -> list[str]:
    return [text(coding, "code") for coding in every(node, *path, "coding")]


def words(concept: Any) -> str:
    return text(concept, "text") or text(concept, "coding", "display")


def identifier_key(identifier: Any) -> str:
    return f"{text(identifier, 'system')}|{text(identifier, 'value')}" if text(identifier, "value") else ""


def reference(node: Any, kind: str) -> str:
    """The target's id, or system|value where it is named by an identifier. Empty if it is of another kind."""
    written = text(node, "reference")
    if not written:
        return identifier_key(first(node, "identifier")) if text(node, "type") in ("", kind) else ""
    if written.startswith(("urn:", "#")):
        return written.removeprefix("urn:uuid:")
    path, _, query = written.partition("?")
    steps = path.partition("/_history/")[0].rstrip("/").split("/")
    if found := re.search(r"(?:^|&)(?:identifier|_id)=([^&]+)", query):
        return unquote(found[1]) if steps[-1] in ("", kind) else ""
    return steps[-1] if len(steps) == 1 or steps[-2] == kind else ""


def day(written: str) -> str:
    """The local date. A year or month alone stands for its last day, so that nothing is known too early."""
    if not written:
        return ""
    if not (found := re.match(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?(?:$|[T ])", written)):
        raise MalformedError(BAD_DATE)
    try:
        year, month = int(found[1]), int(found[2] or 12)
        return str(date(year, month, int(found[3] or calendar.monthrange(year, month)[1])))
    except ValueError:
        raise MalformedError(BAD_DATE) from None


def period(node: Any) -> tuple[str, str]:
    """Clock times where the period began, so that its length is right across a change of offset."""
    start, end = _moment(text(node, "start")), _moment(text(node, "end"))
    if start and end and start.tzinfo and end.tzinfo:
        end = end.astimezone(start.tzinfo)
    if start and end and end.date() < start.date():
        end = start
    return _clock(start), _clock(end)


def _moment(written: str) -> datetime | None:
    if re.fullmatch(r"(\d{4})?", written):
        return None
    try:
        return datetime.fromisoformat(f"{written}-15" if len(written) == 7 else written)
    except ValueError:
        raise MalformedError(BAD_DATE) from None


def _clock(moment: datetime | None) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "seconds") if moment else ""


def preferred(items: list[Any], use: str) -> Any:
    """Of names, addresses or numbers: one still in use, and of that use if there is one."""
    return min(
        items,
        key=lambda item: (
            text(item, "use") in ("old", "maiden") or bool(text(item, "period", "end")),
            text(item, "use") != use,
        ),
        default=None,
    )


def person_name(resource: Json) -> str:
    name = preferred(every(resource, "name"), "official")
    return " ".join(filter(None, (text(name, "given"), text(name, "family")))) or text(name, "text")


def contained(resource: Json, link: Any) -> Json | None:
    target = text(link, "reference")
    return next((item for item in every(resource, "contained") if f"#{text(item, 'id')}" == target), None)
