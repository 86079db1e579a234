"""A stream of text to messages: single or batched, bare or in MLLP frames, with any line ends."""

from collections.abc import Iterator
from typing import IO

from scoring.errors import InputError

MAX_MESSAGE_CHARACTERS = 16_000_000
CHUNK_CHARACTERS = 2**20
# MLLP's start and end, a DOS end of file, and the mark left where two files were joined.
BREAKS = "\r\x0b\x1c\x1a\ufeff"
USUAL_HEADER = "MSH|^~\\&|"


def split_messages(stream: IO[str]) -> Iterator[str]:
    """Each message, with a line feed between segments. Segments before any header come as one more."""
    pending, begun = "\n", False
    while chunk := stream.read(CHUNK_CHARACTERS):
        for mark in BREAKS:
            chunk = chunk.replace(mark, "\n")
        # A header that follows other text on its line still begins a message.
        text = (pending + chunk).replace(USUAL_HEADER, "\n" + USUAL_HEADER)
        *whole, pending = text.split("\nMSH")
        if max(map(len, (*whole, pending))) > MAX_MESSAGE_CHARACTERS:
            raise InputError(
                f"it has over {MAX_MESSAGE_CHARACTERS:,} characters with no MSH segment, the limit for one "
                "message. Check that it is HL7 v2, and leave out any attachments."
            )
        for part in whole:
            yield from _message(part, begun)
            begun = True
    yield from _message(pending, begun)


def _message(part: str, begun: bool) -> tuple[str, ...]:
    if begun:
        return ("MSH" + part,)
    return (part,) if "\nPID" in part or "\nPV1" in part else ()
