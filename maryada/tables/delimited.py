"""Decoding a text file into lines and delimited records."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import charset_normalizer
import webencodings

from maryada.errors import MaryadaError

DELIMITERS = "\t,;|"
MAX_TEXT_LENGTH = 100_000
_MAX_LINE_LENGTH = 10 * MAX_TEXT_LENGTH
_SNIFF_BYTES = 1 << 20
_ENCODINGS = {"utf_8": "utf-8", "cp1252": "windows-1252"}  # Python's name to the WHATWG label


def decode_stream(stream: IO[bytes], file_name: str) -> Iterator[str]:
    """Yield a stream's text in chunks. It may be UTF-8, Windows-1252, or UTF-16 with a byte-order mark."""
    head = stream.read(_SNIFF_BYTES)
    sample = head if len(head) < _SNIFF_BYTES else head.rstrip(bytes(range(128, 256)))  # no partial character
    # A one-character sample turns off the library's plausibility scores: the first encoding that is valid wins.
    match = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=1, threshold=float("inf"), cp_isolation=list(_ENCODINGS), preemptive_behaviour=False
    ).best()
    chunks = chain([head], iter(lambda: stream.read(1 << 16), b""))
    newline_count = 0
    try:
        for chunk in webencodings.iter_decode(chunks, _ENCODINGS[match.encoding if match else "utf_8"], "strict")[0]:
            newline_count += chunk.count("\n")
            yield chunk
    except UnicodeDecodeError as error:
        line_number = newline_count + error.object.count(b"\n", 0, error.start) + 1
        raise MaryadaError(
            f"{file_name}, line {line_number}: not valid {error.encoding} text. "
            "Save the file as 'CSV UTF-8' or as .xlsx."
        ) from error


def read_lines(stream: IO[bytes], file_name: str) -> Iterator[str]:
    """Stream the decoded lines, each ending in a bare newline."""
    pending, line_count = "", 0
    for chunk in decode_stream(stream, file_name):
        # The last element may be an incomplete line, or the first half of a CRLF.
        *lines, pending = io.StringIO(pending + chunk, newline="").readlines() or [""]
        for line in lines:
            line_count += 1
            yield _validate_line(line, file_name, line_count)
        if len(pending) > _MAX_LINE_LENGTH:
            _validate_line(pending, file_name, line_count + 1)
    if pending:
        yield _validate_line(pending, file_name, line_count + 1)


def _validate_line(line: str, file_name: str, line_number: int) -> str:
    """Return `line` ending in a bare newline. Raise if it contains NUL or exceeds the length limit."""
    if "\0" in line:
        raise MaryadaError(
            f"{file_name}, line {line_number}: contains NUL bytes, so it is not UTF-8. Save it as 'CSV UTF-8'."
        )
    if len(line) > _MAX_LINE_LENGTH:
        raise MaryadaError(
            f"{file_name}, line {line_number}: longer than the limit of {_MAX_LINE_LENGTH:,} characters."
        )
    return line.rstrip("\r\n") + "\n"


def read_records(lines: Iterable[str], delimiter: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, cells) from a file with quoted cells, or from one that never quotes.

    In the latter, a text may start with a literal quotation mark, which must not merge the following rows into it.
    """
    line_iterator, pushed_back_lines, record_lines = iter(lines), deque[str](), list[str]()

    def iter_lines() -> Iterator[str]:
        while (line := pushed_back_lines.popleft() if pushed_back_lines else next(line_iterator, None)) is not None:
            record_lines.append(line)
            yield line

    line_number, column_count = 1, 0
    reader = csv.reader(iter_lines(), delimiter=delimiter, strict=True)
    while True:
        record_lines.clear()
        try:
            cells = next(reader, None)
            if cells is None:
                return
            has_literal_quote = delimiter == "\t" and _are_unquoted_tsv_rows(record_lines, cells, column_count)
        except csv.Error as error:
            if len(record_lines[0]) > MAX_TEXT_LENGTH:
                raise make_text_length_error(file_name, line_number) from error
            if delimiter != "\t" and (
                len(record_lines) > 1 or 1 < column_count != record_lines[0].count(delimiter) + 1
            ):
                raise MaryadaError(
                    f"{file_name}, line {line_number}: a quotation mark is not closed properly."
                ) from error
            has_literal_quote = True
        if has_literal_quote:
            pushed_back_lines.extendleft(reversed(record_lines[1:]))
            del record_lines[1:]
            cells = record_lines[0].rstrip("\n").split(delimiter)
            reader = csv.reader(iter_lines(), delimiter=delimiter, strict=True)
        assert cells is not None
        column_count = max(column_count, len(cells))
        yield line_number, cells
        line_number += len(record_lines)


def _are_unquoted_tsv_rows(lines: list[str], cells: list[str], column_count: int) -> bool:
    """Return whether `lines`, which csv parsed as the one record `cells`, are separate rows of an unquoted file.

    They are if each has `column_count` cells, unless they form a complete record in which every cell is quoted.
    """
    if len(lines) < 2 or not all(line.count("\t") + 1 == column_count > 1 for line in lines):
        return False
    quoted_record = "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
    return len(cells) != column_count or "".join(lines) != quoted_record


def make_text_length_error(file_name: str, row_number: int) -> MaryadaError:
    return MaryadaError(
        f"{file_name}, row {row_number}: a text is longer than the limit of {MAX_TEXT_LENGTH:,} characters."
    )
