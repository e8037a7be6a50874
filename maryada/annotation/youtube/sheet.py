"""The labelling sheet. Rows are matched by id, and every cell that a user entered is preserved."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from maryada.errors import MaryadaError
from maryada.tables.columns import ID_NAMES
from maryada.tables.formats import WORKBOOK_SUFFIXES, format_cell, list_parse_candidates
from maryada.tables.layout import find_column
from maryada.tables.reader import open_table
from maryada.tables.writer import write_table

METADATA_COLUMNS = ("video", "reply_to", "fetched_at")


@dataclass
class Sheet:
    """A table of comments and labels, held in memory."""

    path: Path
    columns: list[str]
    rows: list[list[Any]]
    id_index: int = 0
    text_index: int = 1

    @classmethod
    def create_empty(cls, path: Path, labeller_count: int) -> Self:
        labels = ["label"] if labeller_count == 1 else [f"label_{number + 1}" for number in range(labeller_count)]
        return cls(path, ["id", "comment", *labels, *METADATA_COLUMNS], [])

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a sheet. Raise if the file has content outside the table, which `write` would lose."""
        with open_table(path) as table:
            layout = table.layout
            rows = [list(map(table.unescape_cell, cells)) for _, cells in table]
        id_index = find_column(table.columns, None, ID_NAMES)
        if id_index is None:
            raise MaryadaError(f"{path} has no id column, so its rows cannot be matched to comments. Restore it.")
        if table.skipped["title above the header"]:
            raise MaryadaError(f"{path} has rows above its header, which would be lost. Move them to another file.")
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            tabs = [
                candidate.sheet
                for candidate in list_parse_candidates(path, str(path), ExitStack())
                if candidate.preview
            ]
            if other_tabs := [str(tab) for tab in tabs if tab != layout.candidate.sheet]:
                raise MaryadaError(
                    f"{path} has other tabs ({', '.join(other_tabs)}), which would be lost. Move them to another file."
                )
        columns = list(map(table.unescape_cell, table.columns))
        text_index = find_column(columns, "comment")  # even if the user has added a column named "text"
        return cls(path, columns, rows, id_index, layout.text if text_index is None else text_index)

    def write(self) -> None:
        path = self.path.resolve()  # replacing a link would leave the old text in the file behind it
        write_table(path, self.columns, self.rows)

    def merge(self, comments: list[dict[str, str]]) -> bool:
        """Append missing comments, restore purged texts and update fetch times. Return whether anything changed."""
        previous_rows = [list(row) for row in self.rows]
        column_indices = {name: find_column(self.columns, name) for name in METADATA_COLUMNS}
        column_indices |= {"id": self.id_index, "comment": self.text_index}
        comments_by_id = {comment["id"]: comment for comment in comments}
        present_ids = set(map(self._get_row_id, self.rows))
        for comment in comments:
            if comment["id"] not in present_ids:
                cells = {index: comment[name] for name, index in column_indices.items()}
                self.rows.append([cells.get(index, "") for index in range(len(self.columns))])
        for row in self.rows:
            if stored_comment := comments_by_id.get(self._get_row_id(row)):
                row[self.text_index] = row[self.text_index] or stored_comment["comment"]
                if (index := column_indices["fetched_at"]) is not None:
                    row[index] = stored_comment["fetched_at"]
        return self.rows != previous_rows

    def purge(self, fetch_times: dict[str, str], cutoff: str) -> tuple[int, int]:
        """Erase the texts fetched up to `cutoff`. Return (erased count, count of texts with no fetch time)."""
        time_index = find_column(self.columns, "fetched_at")
        purged_count = undated_count = 0
        for row in self.rows:
            if not format_cell(row[self.text_index]):
                continue
            fetch_time = _parse_time(
                fetch_times.get(self._get_row_id(row)) or ("" if time_index is None else format_cell(row[time_index]))
            )
            if fetch_time is None:
                undated_count += 1
            elif fetch_time <= datetime.fromisoformat(cutoff):
                row[self.text_index] = ""
                purged_count += 1
        return purged_count, undated_count

    def _get_row_id(self, row: list[Any]) -> str:
        return format_cell(row[self.id_index]).strip()


def _parse_time(timestamp: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(timestamp.strip())
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
