import json
import random
import signal
from collections import Counter
from pathlib import Path

import pytest
from helpers import get_sample_rows, read_csv, read_result_bytes, write_csv
from jobs import Fault, Job

from maryada import Classifier
from maryada.augment.filters import Filters
from maryada.corpus.prepare import PreparationConfig, prepare_corpus
from maryada.corpus.readers import sample
from maryada.runs.run_directory import find_runs
from maryada.runs.text_hashes import SeenTexts
from maryada.text.normalise import DEFAULT_NORMALISER, compute_loose_key

EDITS = ["augment=edits", "augment.methods.edits.masked_lm=null"]
THIN = ["data=sample_hindi", "data.thin=0.25"]


def read_augmented_rows(run):
    return [json.loads(line) for line in (run.path / "augmented.jsonl").read_text().splitlines()]


def test_thinning_and_the_target_balance(train):
    assert Counter(row.label for row in prepare_corpus(sample("hindi"), PreparationConfig(thin=0.25)).train) == {
        "not_abusive": 148,
        "abusive": 49,
    }
    copies = read_augmented_rows(train(*THIN, "model=svm", "augment=duplicate"))
    assert len(copies) == 99 and all(row["text"] == row["source_text"] for row in copies)
    edited = read_augmented_rows(train(*THIN, "model=svm", *EDITS, "augment.balance=0.5"))
    assert len({row["text"] for row in edited}) == 25 and all("→" in row["changed"] for row in edited)
    assert Counter(
        row["label"] for row in read_augmented_rows(train(*THIN, "model=svm", *EDITS, "augment.rows=all"))
    ) == {
        "not_abusive": 148,
        "abusive": 49,
    }


def test_the_guide_is_the_unaugmented_run_and_rows_are_ordered_by_attribution(train, cli):
    baseline_run = train(*THIN, "model=svm")
    command = [*THIN, "model=svm", *EDITS, "augment.guidance=edit", "augment.balance=0.4"]
    run = train(*command)
    assert run.record["guide"] == baseline_run.name and len(find_runs(Path("outputs"))) == 2
    abusive_texts = [
        row.clean
        for row in prepare_corpus(sample("hindi"), PreparationConfig(thin=0.25)).train
        if row.label == "abusive"
    ]
    explanations = sorted(
        Classifier.load(baseline_run).explain(abusive_texts),
        key=lambda explanation: -sum(explanation.scores[index] for index in explanation.get_top_indices(3)),
    )
    expected = [
        (explanation.text, " ".join(explanation.words[index] for index in explanation.get_top_indices(3)))
        for explanation in explanations
    ]
    actual = [(row["source_text"], row["top_words"]) for row in read_augmented_rows(run)]
    assert len(actual) == 10 and actual == [pair for pair in expected[:13] if pair in actual]
    cli("augment", *command, "-o", "table.jsonl")
    assert Path("table.jsonl").read_text() == (run.path / "augmented.jsonl").read_text()


def test_the_seed_determines_the_rows(cli):
    tables = [
        cli("augment", *THIN, *EDITS, f"seed={seed}", f"output_dir={index}").out for index, seed in enumerate((0, 0, 1))
    ]
    assert tables[0] == tables[1] != tables[2]


@pytest.mark.parametrize("seed", range(6))
def test_held_out_texts_are_neither_sources_nor_outputs(train, seed):
    generator, rows = random.Random(seed), get_sample_rows(("hindi", "tamil", "malayalam")[seed % 3])
    generator.shuffle(rows)
    leaked_rows = [[text + generator.choice(["", " !", " @user"]), label] for text, label in rows[:20]]
    write_csv("train.csv", rows[:80])
    write_csv("val.csv", rows[80:100] + leaked_rows[:10])
    write_csv("test.csv", rows[100:120] + leaked_rows[10:])
    files = [f"data.{split}={split}.csv" for split in ("train", "val", "test")]
    augment_overrides = (
        ["augment=duplicate"]
        if seed == 0
        else [*EDITS, f"augment.guidance={generator.choice(['none', 'edit', 'protect'])}"]
    )
    run = train(*files, "model=svm", *augment_overrides, "augment.rows=all")
    held_out_keys = {compute_loose_key(DEFAULT_NORMALISER(text)) for text, _ in rows[80:120] + leaked_rows}
    assert len(read_augmented_rows(run)) == 80
    assert not held_out_keys & {
        compute_loose_key(row[key]) for row in read_augmented_rows(run) for key in ("text", "source_text")
    }
    assert {row["source_text"] for row in read_augmented_rows(run)} <= {
        DEFAULT_NORMALISER(text) for text, _ in rows[20:80]
    }
    assert not SeenTexts.read(run.model).compute_seen_mask([text for text, _ in rows[80:120]], "val").any()


def test_each_filter_gives_its_reason(svm):
    rows = prepare_corpus(sample("hindi"), PreparationConfig()).train
    source = next(row for row in rows if row.label == "abusive" and len(row.clean) > 60)
    filters = Filters(rows, lambda: Classifier.load(svm))
    texts = [source.clean + " यार", source.clean + " िक", source.clean + " நன்றி", "कल सुबह बारिश होगी"]
    assert filters([source] * 4, texts) == [None, "invalid script", "invalid script", "drifted meaning"]
    probability_filters = Filters(rows, lambda: Classifier.load(svm), min_similarity=None, min_belief=0.5)
    assert probability_filters([source] * 2, [texts[0], texts[3]]) == [None, "label not believed"]


def test_a_guide_that_predicts_one_class_logs_a_warning(cli):
    command = ["augment", *THIN, "model=svm", *EDITS, "augment.guidance=edit", "augment.balance=0.4"]
    assert "learnt too little" not in cli(*command).err
    assert "learnt too little" in cli(*command, "model.estimator.class_weight=null", "model.estimator.C=1e-3").err


def test_a_job_killed_while_augmenting_keeps_its_guide_and_its_rows(fast_overrides):
    command = [*fast_overrides, *THIN, *EDITS, "augment.guidance=edit"]
    Job(*command, fault=Fault("maryada.augment.edits:Edits.__call__", 3)).wait(-signal.SIGKILL)
    modified_times = {path: path.stat().st_mtime_ns for path in Path("outputs/augmented").rglob("*.json")}
    assert Counter(path.parent.name.partition("-")[0] for path in modified_times) == {"attributions": 2, "rows": 2}
    assert Job(*command, fault=Fault("maryada.augment.guidance:explain_texts", 1)).wait().output.count("Making") == 1
    assert modified_times == {path: path.stat().st_mtime_ns for path in modified_times}
    Job(*command, "output_dir=straight").wait()
    assert list(map(read_result_bytes, find_runs(Path("outputs")))) == list(
        map(read_result_bytes, find_runs(Path("straight")))
    )


def test_a_source_stage_is_never_augmented(train):
    run = train("source=sample_hindi", "data=sample_marathi", "model=svm", "k=5", *EDITS, "augment.rows=all")
    assert run.record["parent"] == train("data=sample_hindi", "model=svm").name and len(read_augmented_rows(run)) == 10


@pytest.mark.parametrize(
    ("override", "message"),
    [("k=5", "already in balance"), ("augment.methods.edits.operations=[shuffle]", "got 'shuffle'"),
     ("augment.methods.edits.lexicon=absent.txt", "absent.txt"), ("data.thin=0.9", "is only")],
)  # fmt: skip
def test_invalid_settings_are_refused_before_a_guide_is_trained(cli, override, message):
    assert message in cli("train", *THIN, *EDITS, "augment.guidance=edit", override, status=1).err
    assert not Path("outputs/runs").exists()


def test_a_file_in_the_papers_convention(cli):
    rows = [
        [text, int(label != "abusive")]
        for index, (text, label) in enumerate(get_sample_rows("malayalam"))
        if index % 2 or label != "abusive"
    ]
    write_csv("a.csv", rows, ["comment", "label"])
    cli("augment", "data.train=a.csv", "data.positive=0", *EDITS, "-o", "new.csv")
    assert {row["label"] for row in read_csv("new.csv")} == {"0"}
