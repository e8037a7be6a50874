"""Tests of the collector against a loopback mock of the YouTube Data API."""

import http.server
import json
import logging
import os
import signal
import sqlite3
import ssl
import subprocess
import sys
import traceback
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import xlsxwriter
from helpers import read_csv, run_python, serve_http, write_csv

from maryada.annotation.youtube import api as youtube_api
from maryada.annotation.youtube import store as youtube_store
from maryada.annotation.youtube.collector import collect_comments
from maryada.errors import MaryadaError
from maryada.tables.reader import open_table
from maryada.tables.writer import write_table

KEY, VIDEO, OTHER_VIDEO = "not-a-real-key", "video_one_1", "video_two_2"
AUTHOR, CHANNEL = "@some.author", "UC" + "x" * 22
DIRECTORY = Path("data/youtube")
SHEET, DATABASE = DIRECTORY / "comments.xlsx", DIRECTORY / "collection.sqlite"
COLLECT, PURGE = ("youtube", "collect"), ("youtube", "purge")


def make_error_response(status, reason, message="Refused", **fields):
    error = {"code": status, "message": message, "errors": [{"message": message, "reason": reason}], **fields}
    return status, {}, json.dumps({"error": error}).encode()


class MockApi:
    """`faults` maps a 1-based request number to a response, or to a callback that runs before the response."""

    def __init__(self):
        self.videos = {VIDEO: [f"t{number}" for number in range(23)], OTHER_VIDEO: ["o0", "o1"]}
        self.replies = {"t1": ["t1.0", "t1.1"], "t2": [f"t2.{number}" for number in range(12)]}
        self.texts, self.edited, self.faults, self.requests, self.headers = {}, set(), {}, [], {}

    def list_ids(self, video=VIDEO):
        return sorted(
            comment_id for thread in self.videos[video] for comment_id in [thread, *self.replies.get(thread, [])]
        )

    def make_comment(self, name):
        snippet = {
            "textDisplay": self.texts.get(name, f"അഭിപ്രായം {name.replace('.', 'r')}"),
            "authorDisplayName": AUTHOR,
            "authorChannelId": {"value": CHANNEL},
            "updatedAt": f"2026-01-0{1 + (name in self.edited)}T00:00:00Z",
        }
        return {"kind": "youtube#comment", "id": name, "snippet": snippet}

    def make_thread(self, name):
        replies = self.replies.get(name, [])
        snippet = {"channelId": CHANNEL, "topLevelComment": self.make_comment(name), "totalReplyCount": len(replies)}
        reply_fields = {"replies": {"comments": list(map(self.make_comment, replies[:5]))}} if replies else {}
        return {"kind": "youtube#commentThread", "id": name, "snippet": snippet, **reply_fields}

    def __call__(self, path):
        self.requests.append(path)
        fault = self.faults.get(len(self.requests))
        if response := fault() if callable(fault) else fault:
            return response
        query = dict(parse_qsl(urlsplit(path).query))
        if self.headers.get("X-Goog-Api-Key") != KEY:
            return make_error_response(400, "badRequest", "API key not valid. Please pass a valid API key.")
        if query.get("textFormat") != "plainText" or "snippet" not in query["part"] or int(query["maxResults"]) > 100:
            return make_error_response(400, "invalidParameter")
        is_thread_request = urlsplit(path).path == "/commentThreads"
        names = self.videos.get(query["videoId"]) if is_thread_request else self.replies.get(query["parentId"])
        if names is None:
            return make_error_response(404, "videoNotFound" if is_thread_request else "commentNotFound")
        start = int(query.get("pageToken", 0))
        end = start + min(int(query["maxResults"]), 10)  # a page may be shorter than maxResults
        page = {"items": list(map(self.make_thread if is_thread_request else self.make_comment, names[start:end]))}
        return 200, {}, json.dumps(page | ({"nextPageToken": str(end)} if end < len(names) else {})).encode()


@pytest.fixture(autouse=True)
def api(monkeypatch):
    mock_api, parse, connect = MockApi(), http.server.BaseHTTPRequestHandler.parse_request, sqlite3.connect

    def record_headers(handler):
        parsed = parse(handler)
        mock_api.headers = handler.headers
        return parsed

    def connect_without_sync(path):
        db = connect(path)
        db.execute("PRAGMA synchronous = OFF")
        return db

    # Waiting for the disk and loading certificates would take half of these tests' time.
    monkeypatch.setattr(sqlite3, "connect", connect_without_sync)
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *arguments, **options: None)
    monkeypatch.setattr(http.server.BaseHTTPRequestHandler, "parse_request", record_headers)
    monkeypatch.setattr(youtube_api, "RETRY_DELAYS_SECONDS", (0, 0))
    with serve_http(mock_api) as url:
        monkeypatch.setenv("MARYADA_YOUTUBE_URL", url)
        monkeypatch.setenv("YOUTUBE_API_KEY", KEY)
        yield mock_api


def read_rows(path=SHEET):
    with open_table(Path(path)) as table:
        return [dict(zip(table.columns, cells, strict=True)) for _, cells in table]


def read_ids():
    return sorted(row["id"] for row in read_rows())


def save_rows(table, path=SHEET):
    write_table(Path(path), list(table[0]), [list(row.values()) for row in table])


def read_collection_bytes():
    """Return the bytes of every file in the collection's directory, with workbooks decompressed."""
    content = b""
    for path in DIRECTORY.iterdir():
        content += path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as workbook:
                content += b"".join(map(workbook.read, workbook.namelist()))
    return content


def parse_counts(output):
    return {name.strip(): int(count) for name, count in (line.rsplit(None, 1) for line in output.splitlines()[1:])}


def collect_days_ago(cli, days, *arguments):
    make_timestamp = youtube_store.make_timestamp
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(youtube_store, "make_timestamp", lambda: make_timestamp(days))
        cli(*COLLECT, *arguments)


def test_every_page_and_reply_is_fetched_once_and_no_author_or_key_is_stored(api, cli):
    api.texts["t1.0"] = f"{AUTHOR} ശരിയാണ്"
    result = cli(*COLLECT, f"https://www.youtube.com/watch?v={VIDEO}&t=5s", f"youtu.be/{VIDEO}")
    assert read_ids() == api.list_ids() and parse_counts(result.out) == {"fetched": 37, "kept": 37}
    assert len(api.requests) == 5  # three pages of threads and two of replies
    reply = next(row for row in read_rows() if row["id"] == "t1.0")
    assert list(reply.values())[:-1] == ["t1.0", "ശരിയാണ്", "", "", VIDEO, "t1"]
    assert reply["fetched_at"] > youtube_store.make_timestamp(0.001)
    assert not [secret for secret in (KEY, "author", CHANNEL) if secret.encode() in read_collection_bytes()]
    assert KEY not in "".join(api.requests)
    modified_time = SHEET.stat().st_mtime_ns
    cli(*COLLECT, VIDEO)
    assert len(api.requests) == 5 and SHEET.stat().st_mtime_ns == modified_time


def test_each_dropped_comment_is_counted_once_by_reason(api, cli):
    texts = ["നല്ല പാട്ട്", "നല്ല പാട്ട്!! 😍", "😂😂", "Subscribe to my channel", "nice song", "https://example.com"]
    api.videos[OTHER_VIDEO], api.texts = list("abcdef"), dict(zip("abcdef", texts, strict=True))
    collect_days_ago(cli, 25, OTHER_VIDEO, "--script", "Malayalam")
    dropped = {"repeat": 1, "no words": 2, "spam": 1, "another script": 1}
    assert parse_counts(cli(*COLLECT).out) == {"fetched": 6, "kept": 1} | {
        f"dropped: {reason}": number for reason, number in dropped.items()
    }
    assert len(api.requests) == 2 and read_ids() == ["a"] and b"Subscribe" not in read_collection_bytes()
    assert "created with script" in cli(*COLLECT, "--script", "latin", status=1).err


def test_a_limit_can_be_raised_later_and_replies_can_be_left_out(api, cli):
    cli(*COLLECT, VIDEO, "--no-replies", "--per-video", 15)
    assert read_ids() == sorted(api.videos[VIDEO][:20])
    cli(*COLLECT)
    assert read_ids() == sorted(api.videos[VIDEO]) and len(api.requests) == 3


@pytest.mark.parametrize("request_number", [1, 2, 3, 4, 5])
def test_exhausted_quota_stops_and_the_same_command_resumes(api, cli, request_number):
    api.faults[request_number] = make_error_response(403, "quotaExceeded")
    assert "midnight Pacific" in cli(*COLLECT, VIDEO, status=1).err
    assert SHEET.exists() == (request_number > 1)
    cli(*COLLECT, VIDEO)
    assert read_ids() == api.list_ids() and len(api.requests) == 6


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (make_error_response(503, "backendError"), "503"),
        (make_error_response(403, "rateLimitExceeded"), "rateLimitExceeded"),
        ((502, {}, b"<html>"), "Bad Gateway"),
        ((200, {"Content-Length": 99}, b'{"items'), "Could not reach"),
        ((200, {}, b"<html>Sign in to the network"), "not a page"),
    ],
)
def test_transient_errors_are_retried_and_persistent_errors_stop(api, cli, fault, message):
    api.faults = dict.fromkeys([1, 2, 3, 4, 5], fault)
    assert message in cli(*COLLECT, OTHER_VIDEO, status=1).err and len(api.requests) == 3
    cli(*COLLECT, OTHER_VIDEO)
    assert read_ids() == api.list_ids(OTHER_VIDEO)


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_loses_no_page(api, cli, stop_signal):
    def send_signal():
        child.send_signal(stop_signal)
        child.wait(30)
        return 503, {}, b""

    api.faults[3] = send_signal
    with subprocess.Popen([sys.executable, "-m", "maryada", *COLLECT, VIDEO]) as child:
        assert child.wait(30) == (130 if stop_signal == signal.SIGINT else -stop_signal)
    assert SHEET.exists() == (stop_signal == signal.SIGINT)
    cli(*COLLECT, VIDEO)
    assert read_ids() == api.list_ids() and len(api.requests) == 6


def test_an_interruption_rolls_back_the_current_page(api, cli, monkeypatch):
    def interrupt_on_text(text, key=youtube_store.compute_loose_key):
        if text.endswith("t15") and len(api.requests) == 4:
            signal.raise_signal(signal.SIGTERM)
        return key(text)

    monkeypatch.setattr(youtube_store, "compute_loose_key", interrupt_on_text)
    assert parse_counts(cli(*COLLECT, VIDEO, status=143).out)["kept"] == 24
    assert parse_counts(cli(*COLLECT, VIDEO).out) == {"fetched": 37, "kept": 37}


@pytest.mark.parametrize(("status", "reason"), [(403, "commentsDisabled"), (403, "forbidden"), (404, "videoNotFound")])
def test_an_unavailable_video_is_skipped_and_retried_by_the_next_command(api, cli, status, reason):
    api.faults = dict.fromkeys([1, 3], make_error_response(status, reason))
    assert reason in cli(*COLLECT, VIDEO, OTHER_VIDEO).err and read_ids() == api.list_ids(OTHER_VIDEO)
    assert "No video's comments" in cli(*COLLECT, VIDEO, status=1).err


@pytest.mark.parametrize("reason", ["API_KEY_SERVICE_BLOCKED", "API_KEY_HTTP_REFERRER_BLOCKED", "CONSUMER_SUSPENDED"])
@pytest.mark.parametrize("request_number", [1, 2], ids=["threads", "replies"])
def test_a_restricted_key_stops_the_collection(api, cli, reason, request_number):
    details = [{"@type": "type.googleapis.com/google.rpc.Help"}, {"reason": reason}]
    api.faults = {request_number: make_error_response(403, "forbidden", details=details)}
    message = cli(*COLLECT, VIDEO, OTHER_VIDEO, status=1).err
    assert reason in message and "YOUTUBE_API_KEY" in message and "Skipped" not in message
    assert len(api.requests) == request_number


def test_forbidden_replies_do_not_stop_the_other_threads(api, cli):
    api.faults = {2: make_error_response(403, "forbidden")}
    assert "Skipped the replies to t2" in cli(*COLLECT, VIDEO).err
    assert read_ids() == sorted(set(api.list_ids()) - set(api.replies["t2"][5:]))
    cli(*COLLECT, VIDEO)
    assert read_ids() == api.list_ids()


def test_a_deleted_thread_and_an_expired_token_do_not_stop_the_rest(api, cli):
    api.faults = {2: make_error_response(404, "commentNotFound"), 4: make_error_response(400, "invalidPageToken")}
    cli(*COLLECT, VIDEO)
    assert read_ids() == api.list_ids()


def test_a_list_that_keeps_failing_is_left_for_the_next_command(api, cli):
    api.faults = dict.fromkeys([2, 3, 4], make_error_response(400, "processingFailure"))
    assert "replies to t2" in cli(*COLLECT, VIDEO, status=1).err and "t22" in read_ids()
    cli(*COLLECT, VIDEO)
    assert read_ids() == api.list_ids() and len(api.requests) == 8


def test_cyclic_page_tokens_do_not_exhaust_the_quota(api, cli):
    api.faults = dict.fromkeys(range(9), (200, {}, b'{"items": [], "nextPageToken": "same"}'))
    assert "cycle" in cli(*COLLECT, VIDEO, status=1).err and len(api.requests) == 2


@pytest.mark.parametrize(
    ("key", "message"),
    [("", "Set the environment"), ("wrong", "API key not valid"), (f"{KEY}\nx", "invalid characters")],
)
def test_a_bad_key_gives_one_message(cli, monkeypatch, key, message):
    monkeypatch.setenv("YOUTUBE_API_KEY", key)
    error = cli(*COLLECT, VIDEO, status=1).err
    assert message in error and KEY not in error


def test_the_key_is_in_no_traceback_or_log_and_follows_no_redirect(api, cli, caplog):
    api.faults[1] = make_error_response(400, "keyInvalid", f"Consumer 'api_key:{KEY}' has been suspended.")
    with caplog.at_level(logging.DEBUG), pytest.raises(MaryadaError, match="suspended") as caught:
        collect_comments([VIDEO], DIRECTORY, {}, None, 20)
    assert "commentThreads" in caplog.text
    assert KEY not in caplog.text + "".join(traceback.format_exception(caught.value))
    api.faults[2] = (302, {"Location": os.environ["MARYADA_YOUTUBE_URL"] + "/elsewhere"}, b"")
    assert "302" in cli(*COLLECT, VIDEO, status=1).err and len(api.requests) == 2


@pytest.mark.parametrize(
    "arguments", [["youtube.com/@channel"], [VIDEO, "--script", "x"], [VIDEO, "--format", "x"], []]
)
def test_invalid_arguments_write_and_fetch_nothing(api, cli, arguments):
    assert cli(*COLLECT, *arguments, status=1).err.count("Error") == 1
    assert not DIRECTORY.exists() and not api.requests


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_labels_survive_collecting_again_and_reach_the_majority_file(api, cli, suffix):
    sheet, api.texts = DIRECTORY / f"comments.{suffix}", {"o0": "=SUM(A1) മണ്ടൻ", "o1": "@ ഇവിടെ"}
    cli(*COLLECT, OTHER_VIDEO, "--format", suffix)
    assert read_rows(sheet)[0]["comment"] == ("'" if suffix == "csv" else "") + api.texts["o0"]
    labelled_rows = [{"notes": "unsure"} | row | {"label_1": "0", "label_2": "0"} for row in reversed(read_rows(sheet))]

    def save_while_fetching():
        if suffix == "csv":
            write_csv(
                sheet, [row.values() for row in labelled_rows], list(labelled_rows[0]), "utf-8-sig", delimiter=";"
            )
        else:
            save_rows(labelled_rows, sheet)

    api.faults[3] = save_while_fetching
    cli(*COLLECT, VIDEO)
    assert read_rows(sheet)[:2] == labelled_rows and len(read_rows(sheet)) == 39
    cli("agreement", sheet, "-o", "majority.jsonl")
    assert {row["id"]: row["comment"] for row in read_rows("majority.jsonl")} == api.texts


@pytest.mark.parametrize("change", ["other tabs", "above its header", "no id column"])
def test_a_sheet_with_content_outside_its_table_is_not_modified(api, cli, change):
    collect_days_ago(cli, 31, OTHER_VIDEO)
    with xlsxwriter.Workbook(SHEET) as workbook:
        header = ["key" if change == "no id column" else "id", "comment", "label"]
        table = [["Round one"]] * (change == "above its header") + [header, ["o0", "a text", "1"]]
        for tab in [table] + [[["Guidelines"]]] * (change == "other tabs"):
            sheet = workbook.add_worksheet()
            for index, row in enumerate(tab):
                sheet.write_row(index, 0, row)
    original_bytes = SHEET.read_bytes()
    assert change in cli(*COLLECT, VIDEO, status=1).err and len(api.requests) == 1
    assert "Old text may remain" in cli(*PURGE, status=1).err
    assert SHEET.read_bytes() == original_bytes and "അഭിപ്രായം".encode() not in DATABASE.read_bytes()


def test_purge_erases_old_text_from_every_file_and_keeps_labels(api, cli):
    api.texts = {"o0": "fresh words", "o1": "more fresh words"}
    collect_days_ago(cli, 31, VIDEO)
    collect_days_ago(cli, 29, OTHER_VIDEO)
    save_rows([row | {"label_1": "1", "label_2": "1"} for row in read_rows()])
    cli("agreement", SHEET, "-o", "majority.csv")
    (DIRECTORY / "mine.txt").write_text("notes")
    result = cli(*PURGE, "--also", "majority.csv")
    assert parse_counts(result.out) == {str(DATABASE): 37, str(SHEET): 37, "majority.csv": 37}
    assert "mine.txt" in result.err and "cannot reach" in result.err
    assert "അഭിപ്രായം".encode() not in read_collection_bytes() + Path("majority.csv").read_bytes()
    assert [row["comment"] for row in read_rows() if row["comment"]] == list(api.texts.values())
    assert [row["label_1"] for row in read_rows()] == [row["label"] for row in read_csv("majority.csv")] == ["1"] * 39


def test_purge_removes_the_temporary_files_of_a_killed_write(cli):
    Path("temporary").mkdir()
    crash_script = (
        "import os, xlsxwriter, maryada.cli; xlsxwriter.Workbook.close = lambda _: os._exit(9); maryada.cli.main()"
    )
    run_python(
        "-c", crash_script, *COLLECT, VIDEO, status=9, env=os.environ | {"TMPDIR": str(Path("temporary").resolve())}
    )
    assert len(list(DIRECTORY.glob("*.partial"))) == 2
    cli(*PURGE)
    assert not [*DIRECTORY.glob("*.partial"), *Path("temporary").iterdir()]


def test_purge_uses_fetched_at_for_unknown_ids_and_warns_if_it_is_empty(cli):
    cli(*COLLECT, OTHER_VIDEO)
    write_csv("copy.csv", [["x", "old", "2020-01-01"], ["y", "unknown", ""]], ["id", "comment", "fetched_at"])
    assert "1 text(s) were kept" in cli(*PURGE, "--also", "copy.csv").err
    assert [row["comment"] for row in read_csv("copy.csv")] == ["", "unknown"]


def test_purge_follows_a_link_and_finds_the_comment_beside_a_column_named_text(cli):
    cli(*COLLECT, OTHER_VIDEO)
    Path("link.csv").symlink_to(write_csv("copy.csv", [["o0", "mine", "collected"]], ["id", "text", "comment"]))
    cli(*PURGE, "--days", 0, "--also", "link.csv")
    assert read_csv("copy.csv") == [{"id": "o0", "text": "mine", "comment": ""}]


@pytest.mark.parametrize("purged_first", [False, True])
def test_a_refresh_renews_only_unchanged_comments(api, cli, purged_first):
    api.videos[OTHER_VIDEO], api.texts = ["same", "edited", "deleted"], {"same": "as it was"}
    collect_days_ago(cli, 31, OTHER_VIDEO)
    save_rows([row | {"label_1": "0"} for row in read_rows()])
    if purged_first:
        cli(*PURGE)
    api.videos[OTHER_VIDEO], api.edited = ["new", "same", "edited"], {"edited"}
    api.texts |= {"new": "just in", "edited": "other words"}
    assert ("youtube purge" in cli(*COLLECT).err) != purged_first
    cli(*PURGE)
    expected = [("as it was", "0"), ("", "0"), ("", "0"), ("just in", "")]
    assert [(row["comment"], row["label_1"]) for row in read_rows()] == expected


def test_a_locked_newer_or_corrupt_collection_is_refused(cli):
    cli(*COLLECT, OTHER_VIDEO)
    with youtube_store.open_store(DIRECTORY, create=False):
        assert "Another command" in cli(*PURGE, status=1).err
    with closing(sqlite3.connect(DATABASE)) as db:
        db.execute("PRAGMA user_version = 2")
    assert "later Maryada" in cli(*COLLECT, status=1).err
    DATABASE.write_bytes(b"damaged" * 100)
    assert "not a database" in cli(*COLLECT, status=1).err and read_ids() == ["o0", "o1"]
