"""Collecting videos' comments into a sheet to label."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from maryada.annotation.youtube.api import Api, ApiError, Position, open_client, parse_video_id
from maryada.annotation.youtube.cleaner import Cleaner
from maryada.annotation.youtube.sheet import Sheet
from maryada.annotation.youtube.store import Store, make_timestamp, open_store
from maryada.errors import MaryadaError
from maryada.terminal import ProgressBar, log, print_table
from maryada.text.scripts import SCRIPTS

RETENTION_DAYS = 30
SHEET_NAMES = {"xlsx": "comments.xlsx", "csv": "comments.csv"}

_SCRIPTS = (*map(str.lower, SCRIPTS), "mixed", "other")
_QUOTA_REASONS = ("quotaExceeded", "dailyLimitExceeded")
_UNAVAILABLE_REASONS = ("commentsDisabled", "videoNotFound", "forbidden")
_RESUME_HINT = "The fetched comments are saved. Run the same command to resume."


@dataclass(frozen=True)
class Settings:
    """The options that cannot change once a collection has comments. Fields are named after the CLI flags."""

    format: str = "xlsx"
    labellers: int = 2
    replies: bool = True
    emoji: bool = False
    script: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.format not in SHEET_NAMES:
            raise MaryadaError(f"--format must be xlsx or csv; got {self.format!r}.")
        for script in self.script:
            if script not in _SCRIPTS:
                raise MaryadaError(f"--script must be one of {', '.join(_SCRIPTS)}; got {script!r}.")


def collect_comments(
    videos: Sequence[str], directory: Path, overrides: dict[str, Any], per_video: int | None, refresh_days: int
) -> None:
    """Fetch the pending pages of `videos`, and update the sheet.

    Args:
        videos: Video URLs or ids. If empty, all the videos of the collection.
        directory: The collection's directory.
        overrides: The `Settings` fields that the user set.
        per_video: Stop a video once it has this many kept comments. None is unlimited.
        refresh_days: Restart from the first page any video that was started at least this many days ago.
    """
    video_ids = list(dict.fromkeys(map(parse_video_id, videos)))
    Settings(**overrides)
    with open_client() as api, open_store(directory, create=bool(video_ids)) as store:
        settings = _resolve_settings(store, overrides, directory)
        _load_sheet(directory, settings)  # validate the sheet before using any quota
        store.add_videos(video_ids)
        try:
            with ProgressBar("Fetching comments", None) as progress_bar:
                _Paginator(api, store, settings, per_video, progress_bar).run(
                    video_ids or store.list_videos(), make_timestamp(refresh_days)
                )
        except ApiError as error:
            quota_message = "The daily quota is exhausted. It resets at midnight Pacific Time."
            raise MaryadaError(f"{quota_message if error.reason in _QUOTA_REASONS else error} {_RESUME_HINT}") from None
        finally:
            _update_sheet(store, directory, settings)


def _resolve_settings(store: Store, overrides: dict[str, Any], directory: Path) -> Settings:
    """Merge `overrides` into the stored settings and save them. Raise if one conflicts with collected comments."""
    fixed_settings = store.load_settings() if store.count_outcomes() else {}
    for name, value in overrides.items():
        if fixed_settings.get(name, value) != value:
            raise MaryadaError(
                f"The collection in {directory} was created with {name} = {fixed_settings[name]}, not {value}. "
                f"Omit --{name}, or use another --folder."
            )
    settings = Settings(**store.load_settings() | overrides)
    store.save_settings(asdict(settings))
    return settings


def _load_sheet(directory: Path, settings: Settings) -> Sheet:
    path = directory / SHEET_NAMES[settings.format]
    return Sheet.read(path) if path.exists() else Sheet.create_empty(path, settings.labellers)


def _update_sheet(store: Store, directory: Path, settings: Settings) -> None:
    """Merge the stored comments into the sheet. It is read again here, to keep labels saved during the fetch."""
    comments, outcomes = store.list_kept_comments(), store.count_outcomes()
    sheet = _load_sheet(directory, settings)
    previous_count = len(sheet.rows)
    if sheet.merge(comments):
        sheet.write()
    if sheet.rows:
        log.info(
            "%s has %s rows, %s of them new.",
            sheet.path,
            f"{len(sheet.rows):,}",
            f"{len(sheet.rows) - previous_count:,}",
        )
    if outcomes:
        print_table(["comments", "count"], [("fetched", outcomes.total()), *outcomes.most_common()])
    cutoff = make_timestamp(RETENTION_DAYS)
    if expired_count := sum(comment["fetched_at"] <= cutoff for comment in comments):
        log.warning("%d text(s) are over %d days old. Run `maryada youtube purge`.", expired_count, RETENTION_DAYS)


@dataclass
class _Paginator:
    """Fetches the pending pages for one command. Skipped pages stay pending, so the next command retries them."""

    api: Api
    store: Store
    settings: Settings
    per_video: int | None
    progress_bar: ProgressBar
    fetched_positions: set[Position] = field(default_factory=set)
    restarted_positions: set[Position] = field(default_factory=set)
    failure_count: int = 0

    def run(self, videos: Sequence[str], refresh_cutoff: str) -> None:
        unavailable_count = 0
        for video in videos:
            self.store.start_video(video, refresh_cutoff)
            try:
                self._fetch_video(video)
            except ApiError as error:
                if error.reason not in _UNAVAILABLE_REASONS:
                    raise
                log.warning("Skipped the video %s. %s", video, error)
                unavailable_count += 1
        if self.failure_count:
            raise ApiError(f"{self.failure_count} list(s) of comments could not be read to the end.")
        if unavailable_count == len(videos):
            raise MaryadaError("No video's comments could be read.")

    def _fetch_video(self, video: str) -> None:
        skipped_parents: set[str] = set()
        while (position := self.store.get_next_position(video, skipped_parents)) and not self._has_reached_limit(video):
            try:
                error_message = self._fetch_page(position)
            except ApiError as error:
                if not (position.parent and error.reason in _UNAVAILABLE_REASONS):
                    raise
                log.warning("Skipped the replies to %s. %s", position.parent, error)
                skipped_parents.add(position.parent)
                continue
            if error_message:
                log.warning(
                    "Deferred %s. %s", f"the replies to {position.parent}" if position.parent else video, error_message
                )
                skipped_parents.add(position.parent)
                self.failure_count += 1

    def _has_reached_limit(self, video: str) -> bool:
        return self.per_video is not None and self.store.count_kept_since_start(video) >= self.per_video

    def _fetch_page(self, position: Position) -> str | None:
        """Fetch and save one page. Return an error message if only this comment list failed, else None."""
        if position.token and position in self.fetched_positions:
            return "YouTube's page tokens form a cycle."
        try:
            page = self.api.fetch_page(position)
        except ApiError as error:
            return self._handle_error(position, error)
        if not self.settings.replies:
            page = page._replace(
                comments=[comment for comment in page.comments if not comment.parent], truncated_threads=[]
            )
        self.store.add_page(position, page, Cleaner(self.settings.emoji, tuple(self.settings.script)))
        self.fetched_positions.add(position)
        self.progress_bar.update(len(page.comments), position.video)
        return None

    def _handle_error(self, position: Position, error: ApiError) -> str | None:
        first_page = position._replace(token="")
        if error.reason == "commentNotFound" and position.parent:  # the thread has been deleted since
            self.store.set_page_token(position, None)
        elif error.reason == "invalidPageToken" and first_page not in self.restarted_positions:
            self.restarted_positions.add(first_page)
            self.fetched_positions.clear()
            self.store.set_page_token(position, "")
        elif error.reason in ("invalidPageToken", "processingFailure"):
            return str(error)
        else:
            raise error
        return None
