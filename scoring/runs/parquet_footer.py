"""Swapping row groups in a Parquet footer, which Arrow has no call for.

A footer is one struct in Thrift's compact encoding. Nothing here interprets a row group's entry: it only
finds where each begins and ends, and copies it whole.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

# Thrift's types, and two of the fields of Parquet's FileMetaData.
TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)
NUM_ROWS, ROW_GROUPS = 3, 4


def with_row_groups(footer: bytes, replaced: Sequence[int], donor: bytes, total_rows: int) -> bytes:
    """`footer`, with the donor's row groups in place of those `replaced`, whose numbers are in order."""
    old = list(islice(_row_groups(footer), replaced[-1] + 1))
    rows_at = _field_start(footer, NUM_ROWS)
    # Thrift stores a positive number doubled.
    parts, copied_to = [footer[:rows_at], _as_varint(2 * total_rows)], _end_of(footer, rows_at, I64)
    for number, new in zip(replaced, _row_groups(donor), strict=True):
        parts += [footer[copied_to : old[number].start], donor[new]]
        copied_to = old[number].stop
    return b"".join([*parts, footer[copied_to:]])


def _row_groups(footer: bytes) -> Iterator[slice]:
    count, _, at = _list_header(footer, _field_start(footer, ROW_GROUPS))
    for _ in range(count):
        yield slice(at, at := _end_of(footer, at, STRUCT))


def _field_start(footer: bytes, wanted: int) -> int:
    """Each field begins with a byte that holds its type, and how far its number is from the last one's."""
    number = at = 0
    while (number := number + (footer[at] >> 4)) != wanted:
        at = _end_of(footer, at + 1, footer[at] & 15)
    return at + 1


def _end_of(footer: bytes, at: int, kind: int) -> int:
    """Where the value that starts `at` ends."""
    if kind in (I16, I32, I64):
        return _varint(footer, at)[1]
    if kind == STRUCT:
        while header := footer[at]:
            # A field whose number is far from the last one's gives it in full.
            at = _end_of(footer, at + 1 if header >> 4 else _end_of(footer, at + 1, I16), header & 15)
        return at + 1
    if kind == BINARY:
        return sum(_varint(footer, at))
    if kind in (LIST, SET):
        count, item, at = _list_header(footer, at)
        for _ in range(count):
            at = _end_of(footer, at, BYTE if item in (TRUE, FALSE) else item)
        return at
    return at + {TRUE: 0, FALSE: 0, BYTE: 1, DOUBLE: 8}[kind]


def _list_header(footer: bytes, at: int) -> tuple[int, int, int]:
    """How many items there are, their type, and where the first starts."""
    count, item = divmod(footer[at], 16)
    count, start = _varint(footer, at + 1) if count == 15 else (count, at + 1)
    return count, item, start


def _varint(footer: bytes, at: int) -> tuple[int, int]:
    """A number stored seven bits to a byte, and where it ends."""
    value = shift = 0
    while footer[at] > 127:
        value, shift, at = value | (footer[at] & 127) << shift, shift + 7, at + 1
    return value | footer[at] << shift, at + 1


def _as_varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _as_varint(value >> 7)
