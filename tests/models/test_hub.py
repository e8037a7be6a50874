"""Encoder directories and the hub's cache, against a loopback server."""

import hashlib
import http.server
import json
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import serve_http
from huggingface_hub import constants, hf_api
from transformers import AlbertTokenizer

from maryada.errors import MaryadaError
from maryada.models import hub
from maryada.models.encoders import Pretrained
from maryada.models.subwords import require_vowel_signs

NAME, COMMIT = "owner/encoder", "a" * 40
REPOSITORY = Path("cache/models--owner--encoder")
SNAPSHOT = REPOSITORY / "snapshots" / COMMIT


@pytest.fixture
def serve_hub(monkeypatch, tmp_path):
    """Point the hub's client at a server that calls `respond(path)`, and at an empty cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(http.server.BaseHTTPRequestHandler, "do_HEAD", lambda self: self.do_GET(), raising=False)

    @contextmanager
    def serve(respond):
        with serve_http(respond) as url:
            monkeypatch.setattr(hf_api.api, "endpoint", url)
            monkeypatch.setattr(constants, "ENDPOINT", url)
            template = url + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
            yield

    return serve


def create_responder(directory):
    def respond(path):
        if path.startswith("/api/"):
            siblings = [{"rfilename": file.name} for file in directory.iterdir()]
            return 200, {}, json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        body = (directory / path.rpartition("/")[2]).read_bytes()
        return 200, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()}, body

    return respond


def copy_encoder(source, target, *omitted_patterns):
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns(*omitted_patterns))


def fill_cache(source, *omitted_patterns):
    copy_encoder(source, SNAPSHOT, *omitted_patterns)
    (REPOSITORY / "refs").mkdir()
    (REPOSITORY / "refs" / "main").write_text(COMMIT)


@pytest.mark.parametrize("omitted", ["tokenizer*", "tokenizer.json"])
def test_a_directory_without_tokenizer_files_is_rejected(train, fast_overrides, make_tiny_encoder, omitted):
    copy_encoder(make_tiny_encoder(), "encoder", omitted)
    with pytest.raises(MaryadaError, match="lacks tokenizer files"):
        train(*fast_overrides, "encoder.name=encoder")


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta", "albert"])
def test_a_vocabulary_file_of_another_architecture_is_rejected(make_tiny_encoder, architecture):
    copy_encoder(make_tiny_encoder(architecture), "encoder", "tokenizer*")
    Path("encoder/vocab_notes.txt").write_text("notes")
    with pytest.raises(MaryadaError, match="every word to the unknown token"):
        Pretrained("encoder").load_tokenizer()


def test_a_tokenizer_that_supports_only_some_characters_is_accepted():
    pieces = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", "▁", "क", "ु"]
    tokenizer = AlbertTokenizer(vocab=[(piece, -1.0) for piece in pieces], do_lower_case=False, keep_accents=True)
    assert tokenizer.unk_token_id in tokenizer.encode("कुल")
    require_vowel_signs(tokenizer.encode, tokenizer.unk_token_id, "partial")


@pytest.mark.parametrize("omitted", ["tokenizer*", "*.safetensors", "config.json"])
def test_an_incomplete_cache_is_rejected_until_it_is_completed(serve_hub, make_tiny_encoder, omitted):
    fill_cache(make_tiny_encoder(), omitted)
    with serve_hub(lambda path: (503, {}, b"{}")), pytest.raises(MaryadaError, match="cache lacks"):
        hub.locate_encoder(NAME)
    with serve_hub(create_responder(make_tiny_encoder())):
        directory = hub.locate_encoder(NAME)
    assert {file.name: file.read_bytes() for file in directory.iterdir()} == {
        file.name: file.read_bytes() for file in make_tiny_encoder().iterdir()
    }


def test_a_complete_cache_needs_no_request(serve_hub, make_tiny_encoder):
    fill_cache(make_tiny_encoder())
    requests = []
    with serve_hub(lambda path: requests.append(path) or (503, {}, b"{}")):
        assert hub.locate_encoder(NAME) == hub.locate_encoder(NAME, COMMIT) == SNAPSHOT.resolve()
    assert requests == []


def test_a_repository_without_tokenizer_files_is_rejected(serve_hub, make_tiny_encoder):
    respond = create_responder(Path(copy_encoder(make_tiny_encoder(), "published", "tokenizer*")))
    with serve_hub(respond), pytest.raises(MaryadaError, match="lacks tokenizer files"):
        hub.locate_encoder(NAME)


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (401, "GatedRepo", "Accept its terms"),
        (404, "RepoNotFound", "Check the name"),
        (403, "", "maryada download"),
        (429, "", "limiting requests"),
        (503, "", "Try again later"),
    ],
)
def test_a_failed_download_names_the_status_and_a_remedy(serve_hub, cli, status, code, remedy):
    with serve_hub(lambda path: (status, {"X-Error-Code": code}, b"{}")):
        message = cli("download", "muril", status=1).err
    assert remedy in message and f"HTTP {status}" in message and "google/muril-base-cased" in message
    assert ("gated" in message) == (status < 429)


def test_a_hub_that_never_responds_times_out(serve_hub, monkeypatch):
    monkeypatch.setattr(hub, "_TIMEOUT_SECONDS", 0.05)
    released = threading.Event()
    with serve_hub(lambda path: (released.wait(30) and 503, {}, b"")):
        with pytest.raises(MaryadaError, match="ReadTimeout"):
            hub.locate_encoder(NAME)
        released.set()
