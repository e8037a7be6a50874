import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from maryada import Classifier
from maryada.corpus.readers import sample
from maryada.errors import MaryadaError
from maryada.models.manifest import Manifest

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "format1.tar.xz"


@pytest.fixture
def expected():
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(filter="data")
    return json.loads(Path("expected.json").read_text())


def test_every_model_predicts_as_it_did(expected):
    for name, model in expected["models"].items():
        classifier = Classifier.load(model["path"], encoder="encoder")
        probabilities = classifier.predict_proba(expected["texts"])
        assert probabilities == pytest.approx(np.array(model["probabilities"]), abs=1e-5), name
        assert classifier.decide(probabilities) == model["labels"]


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("svm", "model/estimator.npz"),
        ("ensemble", "model/members/1/idf.npy"),
        ("svm_export", "estimator.npz"),
        ("svm_export", "idf.npy"),
        ("full_export", "model.safetensors"),
        ("lora_export", "encoder/tokenizer.json"),
    ],
)
def test_a_truncated_file_is_named(expected, model, name):
    path = Path(expected["models"][model]["path"], name)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(MaryadaError, match=f"{name} is damaged"):
        Classifier.load(expected["models"][model]["path"], encoder="encoder")


def test_a_changed_encoder_is_refused(expected):
    run = Path(expected["models"]["lora"]["path"])
    with pytest.raises(MaryadaError, match="is not the one"):
        Classifier.load(run, encoder="exports/lora/encoder")
    path = run / "model" / "model.json"
    original = Manifest.read(path.parent).spec["encoder"]["name"]
    path.write_text(path.read_text().replace(original, str(Path("encoder").resolve())))
    tokenizer = Path(shutil.copytree("encoder", "other"), "tokenizer.json")
    tokenizer.write_text(tokenizer.read_text().replace('"##क"', '"##unused"'))
    with pytest.raises(MaryadaError, match="differs in its tokenizer"):
        Classifier.load(run, encoder="other")


@pytest.mark.parametrize("model", ["svm", "own_file", "augmented", "ensemble", "self_trained"])
def test_rare_terms_are_found_from_the_corpus(expected, cli, model):
    run = Path(expected["models"][model]["path"])
    cli("export", run, "export", "--encoder", "encoder")
    (path,) = Path("export").rglob("terms.json")
    language = {"own_file": "malayalam", "self_trained": "marathi"}.get(model, "tamil")
    texts = {row.text.lower() for row in sample(language).train}
    texts |= {row.text.lower() for row in sample("hindi").train if model == "self_trained"}
    words = [term for term in json.loads(path.read_text())[0] if " " not in term]
    assert len(words) > 10 and all(sum(word in text for text in texts) >= 2 for word in words)
    assert len(Classifier.load("export", encoder="encoder").predict("நன்றி")) == 1


def test_an_export_without_the_corpus_is_refused(expected, cli):
    Path("comments.csv").unlink()
    command = ["export", expected["models"]["own_file"]["path"], "export"]
    assert "training data cannot be read" in cli(*command, status=1).err
    cli(*command, "--keep-rare-terms")
    assert "can reveal its text" in Path("export/README.md").read_text()
