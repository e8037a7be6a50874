"""A client for the comment endpoints of the YouTube Data API v3. It returns no author information."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx

from maryada.errors import MaryadaError

KEY_VARIABLE, URL_VARIABLE = "YOUTUBE_API_KEY", "MARYADA_YOUTUBE_URL"
DEFAULT_URL = "https://www.googleapis.com/youtube/v3"
RETRY_DELAYS_SECONDS = (1, 4, 16)

_TRANSIENT_REASONS = {
    "processingFailure",
    "rateLimitExceeded",
    "userRateLimitExceeded",
    "backendError",
    "internalError",
}
# Prefixes of `error.details[].reason` for errors of the key or its project, which arrive as a plain `forbidden`.
_KEY_REASONS = ("API_KEY_", "CONSUMER_", "SERVICE_DISABLED")
_VIDEO = re.compile(
    r"(?:(?:https?://)?(?:[\w.]*youtube\.com/(?:watch\?(?:.*&)?v=|shorts/|live/|embed/)|youtu\.be/))?"
    r"([\w-]{11})(?:[?&#/].*)?",
    re.ASCII,
)


class Comment(NamedTuple):
    id: str
    parent: str  # empty unless it is a reply
    text: str
    updated_at: str


class Position(NamedTuple):
    """The next page of a video's threads or, with a `parent`, of one thread's replies."""

    video: str
    parent: str = ""
    token: str = ""


class Page(NamedTuple):
    comments: list[Comment]
    next_token: str
    truncated_threads: list[str]  # ids of the threads with more replies than the page includes


class ApiError(MaryadaError):
    """A failed request. `reason` is the API's error reason, if any, and `is_transient` means that a retry may work."""

    def __init__(self, message: str, reason: str = "", is_transient: bool = False) -> None:
        super().__init__(message)
        self.reason, self.is_transient = reason, is_transient


def parse_video_id(url_or_id: str) -> str:
    if match := _VIDEO.fullmatch(url_or_id.strip()):
        return match[1]
    raise MaryadaError(f"{url_or_id[:80]!r} is not a YouTube video URL or an 11-character video id.")


@dataclass(frozen=True)
class Api:
    _client: httpx.Client

    def fetch_page(self, position: Position) -> Page:
        """Fetch the page at `position`, retrying after transient errors. Each attempt costs one quota unit."""
        for delay_seconds in RETRY_DELAYS_SECONDS:
            try:
                return self._request_page(position)
            except ApiError as error:
                if not error.is_transient:
                    raise
            time.sleep(delay_seconds)
        return self._request_page(position)

    def _request_page(self, position: Position) -> Page:
        if position.parent:
            endpoint, query = "comments", {"part": "snippet", "parentId": position.parent}
        else:
            endpoint, query = "commentThreads", {"part": "snippet,replies", "videoId": position.video, "order": "time"}
        query |= {"maxResults": "100", "textFormat": "plainText"} | (
            {"pageToken": position.token} if position.token else {}
        )
        try:
            response = self._client.get(endpoint, params=query)
        except httpx.HTTPError as error:
            raise ApiError(f"Could not reach YouTube ({type(error).__name__}).", is_transient=True) from None
        if response.status_code != 200:
            raise self._parse_error(response)
        try:
            return _parse_page(response.json(), position.parent)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ApiError("YouTube's response is not a page of comments.", is_transient=True) from None

    def _parse_error(self, response: httpx.Response) -> ApiError:
        status = response.status_code
        try:
            error = response.json()["error"]
            fields = [_get_reason(error), error["message"]]
        except (ValueError, LookupError, TypeError, AttributeError):
            fields = ["", response.reason_phrase]
        # Some of Google's messages quote the key.
        reason, message = (str(field).replace(self._client.headers["X-Goog-Api-Key"], "<key>") for field in fields)
        message = f"YouTube returned {status}{f' ({reason})' if reason else ''}: {message[:400].rstrip('.')}."
        if reason.startswith(_KEY_REASONS):
            message += f" Check the key in {KEY_VARIABLE}, and its restrictions in the Google Cloud console."
        return ApiError(message, reason, is_transient=reason in _TRANSIENT_REASONS or status == 429 or status >= 500)


@contextmanager
def open_client() -> Iterator[Api]:
    """Open a client that sends the API key in a header. It follows no redirects, which could leak the key."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key:
        raise MaryadaError(f"Set the environment variable {KEY_VARIABLE} to a key for the YouTube Data API v3.")
    if not re.fullmatch(r"[\w.-]+", key, re.ASCII):
        raise MaryadaError(f"{KEY_VARIABLE} contains invalid characters, such as spaces or quotation marks.")
    url = os.environ.get(URL_VARIABLE) or DEFAULT_URL
    is_loopback = bool(re.fullmatch(r"http://(127\.0\.0\.1|localhost)(:\d+)?(/.*)?", url))
    if not is_loopback and not url.startswith("https://"):
        raise MaryadaError(f"{URL_VARIABLE} must start with https://, or be on localhost, since the key is sent to it.")
    with httpx.Client(base_url=url, headers={"X-Goog-Api-Key": key}, timeout=30, trust_env=not is_loopback) as client:
        yield Api(client)


def _get_reason(error: Any) -> str:
    for detail in error.get("details") or []:
        if (reason := str(detail.get("reason"))).startswith(_KEY_REASONS):
            return reason
    return str((error.get("errors") or [{}])[0].get("reason", ""))


def _parse_page(body: Any, parent: str) -> Page:
    page = Page([], str(body.get("nextPageToken") or ""), [])
    for item in body["items"]:
        if parent:
            page.comments.append(_parse_comment(item, parent))
            continue
        top_comment = _parse_comment(item["snippet"]["topLevelComment"], "")
        replies = [_parse_comment(reply, top_comment.id) for reply in item.get("replies", {}).get("comments", [])]
        page.comments.extend([top_comment, *replies])
        if item["snippet"].get("totalReplyCount", 0) > len(replies):
            page.truncated_threads.append(top_comment.id)
    return page


def _parse_comment(resource: Any, parent: str) -> Comment:
    snippet = resource["snippet"]
    return Comment(str(resource["id"]), parent, str(snippet.get("textDisplay") or ""), snippet.get("updatedAt", ""))
