"""A collection's SQLite database: its comments, and the position from which to resume.

A page and the next position are saved in one transaction, so they stay consistent after an interruption.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from maryada.annotation.youtube.api import Comment, Page, Position
from maryada.annotation.youtube.cleaner import Cleaner
from maryada.errors import MaryadaError
from maryada.files import require_format
from maryada.text.normalise import compute_loose_key

FORMAT = 1
DATABASE, LOCK = "collection.sqlite", ".lock"

# A dropped comment keeps its id and the reason, so that it is counted once however often it is fetched.
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE videos (id TEXT PRIMARY KEY, started_at TEXT);
CREATE TABLE pending (video TEXT, parent TEXT, token TEXT, PRIMARY KEY (video, parent));
CREATE TABLE comments (
    id TEXT PRIMARY KEY, video TEXT, parent TEXT, updated_at TEXT, fetched_at TEXT, text TEXT, loose TEXT, dropped TEXT
);
CREATE INDEX by_video ON comments (video);
CREATE INDEX by_loose_key ON comments (loose);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def make_timestamp(days_ago: float = 0) -> str:
    """Return the time `days_ago` in fixed-width UTC ISO format, so that timestamps compare as strings."""
    return (datetime.now(UTC) - timedelta(days=days_ago)).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Store:
    _db: sqlite3.Connection

    def load_settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._db.execute("SELECT name, value FROM settings")}

    def save_settings(self, settings: dict[str, Any]) -> None:
        with self._db:
            self._db.executemany(
                "REPLACE INTO settings VALUES (?, ?)", [(name, json.dumps(value)) for name, value in settings.items()]
            )

    def list_videos(self) -> list[str]:
        return [video for (video,) in self._db.execute("SELECT id FROM videos ORDER BY rowid")]

    def add_videos(self, videos: Collection[str]) -> None:
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO videos VALUES (?, '')", [(video,) for video in videos])

    def start_video(self, video: str, refresh_cutoff: str) -> None:
        """Reset `video` to its first page, unless it was last started after `refresh_cutoff`."""
        with self._db:
            update = "UPDATE videos SET started_at = ? WHERE id = ? AND started_at <= ?"
            if self._db.execute(update, (make_timestamp(), video, refresh_cutoff)).rowcount:
                self._db.execute("DELETE FROM pending WHERE video = ?", (video,))
                self._write_page_token(Position(video), "")

    def get_next_position(self, video: str, skipped_parents: Collection[str]) -> Position | None:
        """Return the next pending page whose parent is not in `skipped_parents`. Replies precede further threads."""
        rows = self._db.execute("SELECT * FROM pending WHERE video = ? ORDER BY parent = '', rowid", (video,))
        return next((Position(*row) for row in rows.fetchall() if row[1] not in skipped_parents), None)

    def set_page_token(self, position: Position, token: str | None) -> None:
        """Set the next page token of a comment list: '' is the first page, and None marks the list complete."""
        with self._db:
            self._write_page_token(position, token)

    def add_page(self, position: Position, page: Page, cleaner: Cleaner) -> None:
        """Save the comments of `page` and the next position in one transaction."""
        with self._db:
            for comment in page.comments:
                self._save_comment(position.video, comment, *cleaner(comment.text))
            for thread in page.truncated_threads:
                self._write_page_token(Position(position.video, thread), "")
            self._write_page_token(position, page.next_token or None)

    def count_kept_since_start(self, video: str) -> int:
        query = (
            "SELECT count(text) FROM comments JOIN videos ON videos.id = video "
            "WHERE video = ? AND fetched_at >= started_at"
        )
        return int(self._db.execute(query, (video,)).fetchone()[0])

    def list_kept_comments(self) -> list[dict[str, str]]:
        """Return the comments that have a text, keyed by the sheet's column names."""
        rows = self._db.execute(
            "SELECT id, text AS comment, video, parent AS reply_to, fetched_at FROM comments "
            "WHERE text IS NOT NULL ORDER BY rowid"
        )
        return [dict(row) for row in rows]

    def get_fetch_times(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT id, fetched_at FROM comments"))

    def count_outcomes(self) -> Counter[str]:
        """Count all fetched comments by outcome: kept, purged, or dropped with a reason."""
        outcome = "coalesce('dropped: ' || dropped, CASE WHEN text IS NULL THEN 'purged' ELSE 'kept' END)"
        return Counter(dict(self._db.execute(f"SELECT {outcome}, count(*) FROM comments GROUP BY 1")))

    def purge(self, cutoff: str) -> int:
        """Erase the texts fetched up to `cutoff`, including from free pages, and mark their videos for refresh."""
        expired_condition = "text IS NOT NULL AND fetched_at <= ?"
        with self._db:
            reset_query = (
                f"UPDATE videos SET started_at = '' WHERE id IN (SELECT video FROM comments WHERE {expired_condition})"
            )
            self._db.execute(f"{reset_query} AND started_at <= ?", (cutoff, cutoff))
            purged_count = self._db.execute(
                f"UPDATE comments SET text = NULL, loose = NULL WHERE {expired_condition}", (cutoff,)
            ).rowcount
        self._db.execute("VACUUM")
        return purged_count

    def _write_page_token(self, position: Position, token: str | None) -> None:
        if token is None:
            self._db.execute("DELETE FROM pending WHERE video = ? AND parent = ?", position[:2])
        else:
            self._db.execute("REPLACE INTO pending VALUES (?, ?, ?)", (*position[:2], token))

    def _save_comment(self, video: str, comment: Comment, text: str, drop_reason: str | None) -> None:
        existing_row = self._db.execute("SELECT * FROM comments WHERE id = ?", (comment.id,)).fetchone()
        loose_key = compute_loose_key(text)
        if existing_row is None:
            if not drop_reason and self._db.execute("SELECT 1 FROM comments WHERE loose = ?", (loose_key,)).fetchone():
                drop_reason = "repeat"
            text_fields = (None, None) if drop_reason else (text, loose_key)
            row = (comment.id, video, comment.parent, comment.updated_at, make_timestamp(), *text_fields, drop_reason)
            self._db.execute("INSERT INTO comments VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        elif existing_row["dropped"]:
            return
        elif existing_row["text"] == text or (
            existing_row["text"] is None and existing_row["updated_at"] == comment.updated_at
        ):
            update = "UPDATE comments SET updated_at = ?, fetched_at = ?, text = ?, loose = ? WHERE id = ?"
            self._db.execute(update, (comment.updated_at, make_timestamp(), text, loose_key, comment.id))
        else:  # the labels apply to the old text, which must keep its original expiry time
            update = "UPDATE comments SET text = NULL, loose = NULL, dropped = 'edited since' WHERE id = ?"
            self._db.execute(update, (comment.id,))


@contextmanager
def open_store(directory: Path, create: bool) -> Iterator[Store]:
    """Open the collection in `directory`, holding an exclusive lock."""
    path = directory / DATABASE
    if not create and not path.is_file():
        raise MaryadaError(f"There is no collection in {directory}. `maryada youtube collect VIDEO` starts one.")
    directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(directory / LOCK, timeout=0), closing(sqlite3.connect(path)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA secure_delete = ON")
            if not db.execute("SELECT 1 FROM sqlite_master").fetchall():
                db.executescript(_SCHEMA)
            require_format({"format": db.execute("PRAGMA user_version").fetchone()[0] or None}, FORMAT, path)
            yield Store(db)
    except Timeout:
        raise MaryadaError(f"Another command is working on {directory}. Try again when it has finished.") from None
    except sqlite3.Error as error:
        raise MaryadaError(f"Cannot use {path}: {error}.") from error
