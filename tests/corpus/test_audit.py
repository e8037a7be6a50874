import json

import pytest
from helpers import get_sample_rows, write_csv
from transformers import AutoTokenizer

from maryada.corpus.readers import sample
from maryada.text.normalise import DEFAULT_NORMALISER


def test_injected_defects_are_reported(cli, make_tiny_encoder):
    source_text = sample("marathi").train[0].text
    train = [
        ["एक दो", "HOF"],
        ["एक  दो", "HOF"],
        ["[red]\x1b[2J तीन!", "HOF"],
        ["[red]\x1b[2J तीन", "NOT"],
        ["", "NOT"],
    ]
    write_csv("train.csv", [*train, ["hello there", "NOT"], [source_text, "NOT"]])
    write_csv("test.csv", [["@user एक दो", "HOF"], ["Hello, there", "NOT"], ["நன்றி", "NOT"]])
    command = ["audit", "data.train=train.csv", "data.val=none", "data.test=test.csv", "source=sample_marathi"]
    report = json.loads(cli(*command, f"encoder.name={make_tiny_encoder()}", "--json").out)
    assert report["labels"]["train"] == {"HOF": 3, "NOT": 3}
    assert report["dropped"] == [{"from": "train", "reason": "no text", "rows": 1}]
    assert report["duplicates"]["train"] == {"exact": 1, "loose": 2}
    assert (report["conflicts"]["texts"], report["conflicts"]["rows"]) == (1, 2)
    assert report["overlap"]["test in train"] == {"rows": 3, "exact": 1, "loose": 2, "templated": 2}
    assert report["overlap"]["train in source"]["exact"] == 1
    assert report["scripts"]["test"] == {"Devanagari": 1, "Latin": 1, "Tamil": 1}
    output = cli(*command, f"encoder.name={make_tiny_encoder()}").out
    assert "[red]" in output and "\x1b" not in output


def test_templated_copies_are_counted(cli, make_tiny_encoder):
    template = "one two three four five six seven eight nine"
    write_csv("train.csv", [[f"{template} ten", "HOF"], ["another comment", "NOT"]] * 2)
    write_csv("test.csv", [[f"{template} eleven", "HOF"], ["one two three four", "NOT"]])
    command = [
        "audit",
        "data.train=train.csv",
        "data.val=none",
        "data.test=test.csv",
        f"encoder.name={make_tiny_encoder()}",
    ]
    overlap = json.loads(cli(*command, "--json").out)["overlap"]["test in train"]
    assert overlap == {"rows": 2, "exact": 0, "loose": 0, "templated": 1}


def test_token_counts_agree_with_transformers(cli, make_tiny_encoder):
    rows = [*get_sample_rows(), ["привет мир", "abusive"]]
    write_csv("a.csv", rows)
    options = [
        "data.train=a.csv",
        "data.val=none",
        "data.test=none",
        "data.max_length=20",
        f"encoder.name={make_tiny_encoder()}",
    ]
    token_statistics = json.loads(cli("audit", "--json", *options).out)["tokens"]["splits"]["train"]
    ids = AutoTokenizer.from_pretrained(make_tiny_encoder())([DEFAULT_NORMALISER(text) for text, _ in rows]).input_ids
    assert token_statistics["max"] == max(map(len, ids))
    assert token_statistics["cut_off"] == pytest.approx(sum(len(text) > 20 for text in ids) / len(ids))
    assert token_statistics["unknown_rate"] == pytest.approx(sum(text.count(0) for text in ids) / sum(map(len, ids)))
    assert token_statistics["unknown_rate"] > 0


@pytest.mark.parametrize(
    ("name", "overlap", "min_count"),
    [("tamil_abusive", "test in train or val", 180), ("malayalam_youtube", "test in train", 956)],
)
def test_the_real_leaks_are_found(cli, make_tiny_encoder, corpora, name, overlap, min_count):
    report = json.loads(
        cli("audit", "--json", f"data={name}", f"data_dir={corpora}", f"encoder.name={make_tiny_encoder()}").out
    )
    assert min_count <= report["overlap"][overlap]["exact"] <= report["overlap"][overlap]["loose"] < min_count * 1.1
