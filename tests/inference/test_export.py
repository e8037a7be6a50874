import json
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import get_sample_rows, run_python, write_csv

from maryada import Classifier
from maryada.corpus.readers import SAMPLES, sample
from maryada.text.normalise import DEFAULT_NORMALISER

TEXTS = [DEFAULT_NORMALISER(row.text) for row in sample("tamil").test[:8]]
WITHOUT_MARYADA = """
import json, sys
sys.modules.update(maryada=None, peft=None, bitsandbytes=None)
from transformers import pipeline
texts = json.load(sys.stdin)
outputs = [pipeline("text-classification", path, top_k=None, truncation=True)(texts) for path in sys.argv[1:]]
scores = [[item["score"] for items in output for item in items if item["label"] == "abusive"] for output in outputs]
print(json.dumps(scores))
"""


def test_transformers_alone_gives_the_same_probabilities(train, fast_overrides, make_tiny_encoder, cli):
    settings = [
        ("bert", "adapter=lora"), ("xlm-roberta", "adapter=lora"), ("albert", "adapter=full"),
        ("bert-mlm", "adapter=frozen"), ("bert", "adapter=qlora"), ("bert", "decision.temperature=2"),
    ]  # fmt: skip
    expected = []
    for index, (kind, setting) in enumerate(settings):
        run = train(
            *fast_overrides,
            "head=cls",
            "trainer.precision=32",
            "data.max_length=16",
            "data.long_texts=cut",
            "optimizer.lr=5e-3",
            f"encoder.name={make_tiny_encoder(kind)}",
            setting,
        )
        assert "without Maryada" in cli("export", run.path, f"export{index}").err
        expected.append(Classifier.load(run).predict_proba(TEXTS)[:, 1])
        assert Classifier.load(f"export{index}").predict_proba(TEXTS)[:, 1] == pytest.approx(expected[-1], abs=1e-4)
    directories = [f"export{index}" for index in range(len(settings))]
    process = run_python("-c", WITHOUT_MARYADA, *directories, input=json.dumps(TEXTS))
    assert np.array(json.loads(process.stdout)) == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize("setting", ["head=mean", "model=svm"])
def test_other_models_are_exported_whole_for_the_classifier(train, fast_overrides, make_tiny_encoder, cli, setting):
    shutil.copytree(make_tiny_encoder(), "encoder")
    run = train(*fast_overrides, "encoder.name=encoder", setting, "source=sample_hindi", "decision.threshold=0.4")
    expected, score = Classifier.load(run).predict_proba(TEXTS), run.metrics["test/macro_f1"]
    assert "no stock equivalent" in cli("export", run.path, "export", "--keep-rare-terms").err
    assert "not empty" in cli("export", run.path, "export", status=1).err
    for directory in ("outputs", "encoder"):
        shutil.rmtree(directory)
    assert np.array_equal(Classifier.load("export").predict_proba(TEXTS), expected)
    card = Path("export/README.md").read_text()
    assert all(
        part in card
        for part in ("Hindi sample", "Tamil sample", "Terms: MIT", f"{score:.4f}", "at least 0.4", "NFC", "## Limits")
    )
    assert not list(Path("export").rglob("seen.npz")) and str(Path.cwd()) not in Path("export/model.json").read_text()


PRIVATE_TEXT = "call Zorblat Quuxwala on 9876543210 and ask for the blue parcel"
PRIVATE_COPIES = [PRIVATE_TEXT, f"@user {PRIVATE_TEXT.upper()}!!", PRIVATE_TEXT.replace("blue", "red")]


@pytest.mark.parametrize(
    "settings",
    [
        "model=svm",
        "model=logreg augment=duplicate augment.rows=all sampling=resample",
        "model=gradient_boosting model.features.min_df=1 model.estimator.n_estimators=5",
        "-m model=svm,logreg ensemble=equal",
        "model=svm source=sample_marathi k=5 self_training=svm self_training.keep=1",
    ],
)
def test_an_export_holds_no_term_of_a_single_row(train, cli, settings):
    write_csv("train.csv", [*get_sample_rows(), *([text, "abusive"] for text in [PRIVATE_TEXT, *PRIVATE_COPIES])])
    test_file = SAMPLES / "sample_hindi_test.csv"
    run = train(*settings.split(), "data.train=train.csv", f"data.test={test_file}", "data.val=none")
    run = run[-1] if isinstance(run, list) else run
    cli("export", run.path, "export")
    for fragment in (b"zorblat", b"quux", b"9876", b"3210", b"parcel"):
        assert any(fragment in path.read_bytes() for path in run.model.rglob("terms.json"))
        assert not any(fragment in path.read_bytes() for path in Path("export").rglob("terms.json"))
    assert not list(Path("export").rglob("shared_terms.npy"))
    score = json.loads(cli("evaluate", "export", test_file, "--json").out)["metrics"]["macro_f1"]
    card = Path("export/README.md").read_text()
    assert f"| Test | 60 | {score:.4f} |" in card and "at least two training rows" in card


def test_a_model_with_only_rare_terms_in_one_block_is_exported_without_that_block(train, cli):
    write_csv("train.csv", [[f"word{index}", ["NOT", "HOF"][index % 2]] for index in range(40)])
    cli("export", train("data.train=train.csv", "model=svm").path, "export")
    assert len(json.loads(Path("export/terms.json").read_text())) == len(Classifier.load("export").predict("word")) == 1
    words_only = train("data.train=train.csv", "model=svm", "model.features.characters=0")
    assert "would reveal the rows" in cli("export", words_only.path, "second", status=1).err


@pytest.mark.parametrize("umask", [0o022, 0o007])
def test_file_modes_follow_the_umask(train, fast_overrides, cli, umask):
    run = train(*fast_overrides)
    previous_umask = os.umask(umask)
    try:
        cli("export", run.path, "export")
    finally:
        os.umask(previous_umask)
    assert {path.stat().st_mode & 0o777 for path in Path("export").rglob("*.*")} == {0o666 & ~umask}


@pytest.mark.parametrize("setting", ["head=cls", "model=svm"])
def test_a_failed_write_gives_one_line(train, fast_overrides, cli, setting):
    run = train(*fast_overrides, setting)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        result = cli("export", run.path, "export", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.err.endswith(f"Cannot write {Path.cwd() / 'export'}: File too large.\n")
    assert result.err.count("\n") == 1 and list(Path().iterdir()) == [Path("outputs")]
