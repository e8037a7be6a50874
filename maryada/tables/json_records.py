"""Records from JSON Lines and from JSON documents. The first record holds the column names."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError
from maryada.tables.columns import MAX_COLUMNS, TEXT_NAMES
from maryada.tables.delimited import decode_stream, read_lines
from maryada.text.label_spelling import fold_name, format_labels

MAX_JSON_MB = 200
MAX_JSON_DEPTH = 50
_REPLY_KEYS = {"comments", "replies", "children", "responses"}

Objects = Iterable[tuple[int, dict[str, Any]]]


def open_json(path: Path) -> Callable[[], Iterator[tuple[int, list[Any]]]]:
    """Validate a file and return a function that yields its (row number, cells). JSON Lines is streamed."""
    rows = _load_document(path) if path.suffix.lower() == ".json" else None

    def read_objects() -> Objects:
        return _read_json_lines(path) if rows is None else enumerate(rows, 1)

    columns: dict[str, Any] = {}
    for row_number, row in read_objects():
        _require_flat(row, f"{path}, row {row_number}")
        columns.update(row)
        if len(columns) > MAX_COLUMNS:
            raise MaryadaError(f"{path}, row {row_number}: more keys than the limit of {MAX_COLUMNS:,} columns.")

    def read_records() -> Iterator[tuple[int, list[Any]]]:
        yield 0, list(columns)
        for row_number, row in read_objects():
            yield row_number, list(map(row.get, columns))

    return read_records


def _read_json_lines(path: Path) -> Objects:
    with path.open("rb") as stream:
        for row_number, line in enumerate(read_lines(stream, str(path)), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except RecursionError:
                raise _make_depth_error(f"{path}, line {row_number}") from None
            except ValueError:
                row = None
            if not isinstance(row, dict):
                raise MaryadaError(
                    f"{path}, line {row_number}: not a JSON object. JSON Lines has one object per line; "
                    "a file with one JSON array must be named .json."
                )
            yield row_number, row


def _load_document(path: Path) -> list[dict[str, Any]] | None:
    """Return the rows of a JSON document, or None if the file holds several documents, as JSON Lines does."""
    if path.stat().st_size > MAX_JSON_MB * 2**20:
        raise MaryadaError(f"{path} is larger than the limit of {MAX_JSON_MB} MB for .json. Save it as .jsonl.")
    with path.open("rb") as stream:
        content = "".join(decode_stream(stream, str(path)))
    try:
        document = json.loads(content) if content.strip() else []
    except RecursionError:
        raise _make_depth_error(str(path)) from None
    except ValueError as error:
        if str(error).startswith("Extra data"):
            return None
        raise MaryadaError(f"{path} is not valid JSON: {error}.") from error
    _require_depth(document, str(path))
    return _extract_rows(document, path)


def _extract_rows(document: Any, path: Path) -> list[dict[str, Any]]:
    """Accept an array, an object that wraps one array of objects, and the layouts of pandas' `to_json`."""
    if isinstance(document, list):
        if all(isinstance(item, str) for item in document):
            return [{"text": item} for item in document]
        for row_number, item in enumerate(document, 1):
            if not isinstance(item, dict):
                raise MaryadaError(f"{path}, item {row_number}: expected a JSON object; got {json.dumps(item)[:60]}.")
        return document
    if not isinstance(document, dict):
        raise MaryadaError(f"{path} contains a single JSON value. Expected an array of objects.")
    arrays = dict(_find_object_arrays({key: value for key, value in document.items() if key != "schema"}))
    if _has_text(document):
        if any(_has_text(item) for array in arrays.values() for item in array):
            raise _make_nesting_error(str(path), next(iter(arrays)))
        return [document]
    arrays = {key: array for key, array in arrays.items() if any(map(_has_text, array))} or arrays
    if len(arrays) > 1:
        raise MaryadaError(f"{path} is nested JSON with several arrays ({format_labels(arrays)}). Save one per file.")
    if arrays:
        return arrays.popitem()[1]
    values = list(document.values())
    try:
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            return [dict(zip(map(str, document["columns"]), cells, strict=True)) for cells in document["data"]]
        if all(isinstance(value, list) for value in values):
            return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    except (TypeError, ValueError):
        raise MaryadaError(f"{path}: its JSON arrays differ in length, so they do not form a table.") from None
    if not all(isinstance(value, dict) for value in values):
        return [document]
    if any(map(_has_text, values)):  # id to row
        return [{"id": key, **row} for key, row in document.items()]
    rows: dict[str, dict[str, Any]] = {}  # column to index to cell
    for column, cells in document.items():
        for index, cell in cells.items():
            rows.setdefault(index, {})[column] = cell
    return list(rows.values())


def _find_object_arrays(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _find_object_arrays(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield prefix + key, value


def _has_text(node: Any) -> bool:
    return isinstance(node, dict) and any(isinstance(node[key], str) and fold_name(key) in TEXT_NAMES for key in node)


def _require_flat(row: dict[str, Any], location: str) -> None:
    """Refuse a row whose texts are below its top level: a reply thread, or an annotation tool's `data` object."""
    containers = {key: value for key, value in row.items() if value and isinstance(value, list | dict)}
    if not containers:
        return
    _require_depth(row, location)
    text_keys = [key for key in row if isinstance(row[key], str) and fold_name(key) in TEXT_NAMES]
    for key, value in containers.items():
        children = [child for child in (value if isinstance(value, list) else [value]) if isinstance(child, dict)]
        if text_keys:
            is_nested = fold_name(key) in _REPLY_KEYS and any(name in child for child in children for name in text_keys)
        else:
            is_nested = fold_name(key) in {"data", *_REPLY_KEYS} and any(map(_has_text, children))
        if is_nested:
            raise _make_nesting_error(location, key)


def _require_depth(node: Any, location: str) -> None:
    level = [node]
    for _ in range(MAX_JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise _make_depth_error(location)


def _make_depth_error(location: str) -> MaryadaError:
    return MaryadaError(f"{location}: JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels.")


def _make_nesting_error(location: str, key: str) -> MaryadaError:
    return MaryadaError(f"{location}: nested JSON, with texts inside {key!r}. Flatten it to one object per text.")
