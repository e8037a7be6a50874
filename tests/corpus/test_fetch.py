import hashlib
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import serve_http

from maryada.corpus.catalogue import CATALOGUE
from maryada.files import hash_file

BODY = "Tweet,Class\nएक,offensive\n".encode()


@pytest.fixture
def server(monkeypatch):
    state = {"status": 200, "headers": {}, "body": BODY, "requests": []}

    def handle_request(path):
        state["requests"].append(path)
        return state["status"], state["headers"], state["body"]

    with serve_http(handle_request) as url:
        entry = CATALOGUE["hasoc_marathi"]
        checksums = dict.fromkeys(entry.checksums, hashlib.sha256(BODY).hexdigest())
        monkeypatch.setitem(CATALOGUE, entry.name, replace(entry, url=url + "/", checksums=checksums))
        yield state


def test_files_are_downloaded_once(server, cli):
    for _ in range(2):
        assert "CC BY 4.0" in cli("data", "fetch", "mold").err
    assert server["requests"] == ["/MOLD_train.csv", "/MOLD_test.csv"]
    assert Path("data/hasoc_marathi/MOLD_test.csv").read_bytes() == BODY
    assert "2 of 2" in cli("data", "list").out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"body": b"other"}, "wrong checksum"),
        ({"status": 404}, "Could not"),
        ({"headers": {"Content-Length": 999}}, "Could not"),
    ],
)
def test_a_failed_download_leaves_no_file(server, cli, change, message):
    server.update(change)
    assert message in cli("data", "fetch", "hasoc_marathi", status=1).err
    assert not [path for path in Path("data").rglob("*") if path.is_file()]


def test_the_users_own_file_is_never_overwritten(server, cli):
    Path("MOLD_train.csv").write_text("mine")
    assert "differs" in cli("data", "fetch", "mold", "--data-dir", ".", status=1).err
    assert Path("MOLD_train.csv").read_text() == "mine"


def test_a_restricted_corpus_prints_registration_instructions(cli):
    message = cli("data", "fetch", "hasoc_hindi", status=1).err
    assert "hasocfire.github.io" in message and "hindi_dataset.tsv" in message


def test_the_pinned_checksums_are_those_of_the_published_files(corpora):
    for entry in CATALOGUE.values():
        for name, expected in entry.checksums.items():
            assert hash_file(next(corpora.rglob(name))) == expected
