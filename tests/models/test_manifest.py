import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import run_python

from maryada import Classifier
from maryada.config.compose import Composer, resolve_config
from maryada.errors import MaryadaError
from maryada.models import manifest as manifest_module
from maryada.models.factory import bind_model_part
from maryada.models.manifest import FORMAT
from maryada.runs.predictions import Predictions


def edit_manifest(run, change):
    path = run.model / "model.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_a_moved_model_gives_the_runs_predictions_in_a_new_process(train, fast_overrides):
    settings = [["adapter=lora"], ["adapter=qlora"], ["adapter=frozen"], ["adapter=full", "head=cls"], ["head=conv"]]
    directories = [
        train(*fast_overrides, *overrides).path.rename(f"moved-{index}") for index, overrides in enumerate(settings)
    ]
    expected = [Predictions.read(directory / "predictions.csv") for directory in directories]
    script = """
import json, sys, torch, maryada
torch.manual_seed(99)
texts = json.load(sys.stdin)
print(json.dumps([maryada.Classifier.load(path).predict_proba(texts).tolist() for path in sys.argv[1:]]))
"""
    process = run_python("-c", script, *directories, input=json.dumps([row.text for row in expected[0].rows]))
    assert json.loads(process.stdout) == [predictions.probabilities.tolist() for predictions in expected]
    assert process.stderr == ""


def test_a_local_encoder_may_move_but_not_change(train, make_tiny_encoder):
    shutil.copytree(make_tiny_encoder(), "encoder")
    run, full = (
        train("data=sample_tamil", "encoder.name=encoder", "trainer.max_steps=1", f"adapter={adapter}")
        for adapter in ("lora", "full")
    )
    expected = Classifier.load(run).predict_proba("நன்றி")
    Path("encoder").rename("elsewhere")
    assert len(Classifier.load(full).predict("நன்றி")) == 1
    with pytest.raises(MaryadaError, match="--encoder"):
        Classifier.load(run)
    assert np.array_equal(Classifier.load(run, encoder="elsewhere").predict_proba("நன்றி"), expected)
    with pytest.raises(MaryadaError, match="is not the one"):
        Classifier.load(run, encoder=str(make_tiny_encoder("albert")))


def test_a_saved_file_cannot_choose_code_to_run(train, fast_overrides):
    run = train(*fast_overrides)
    edit_manifest(run, lambda manifest: manifest["spec"].update(head={"_target_": "os.mkdir", "path": "ran"}))
    with pytest.raises(MaryadaError, match=r"os\.mkdir, which is not part of Maryada"):
        Classifier.load(run)
    assert not Path("ran").exists()


def test_a_later_format_is_refused(train):
    run = train("data=sample_tamil", "model=svm")
    edit_manifest(run, lambda manifest: manifest.update(format=FORMAT + 1))
    with pytest.raises(MaryadaError, match="later Maryada"):
        Classifier.load(run)


def test_the_normaliser_is_saved_with_the_model(train):
    classifier, no_emoji = (
        Classifier.load(train("data=sample_hindi", "model=svm", f"data.normalise.emoji={mode}"))
        for mode in ("keep", "drop")
    )
    texts = ["@user बहुत अच्छा http://t.co/x", "बहुत अच्छा", "बहुत अच्छा 😂"]
    assert len(np.unique(classifier.predict_proba(texts), axis=0)) == 2
    assert len(np.unique(no_emoji.predict_proba(texts), axis=0)) == 1
    assert classifier.predict([]) == []
    with pytest.raises(MaryadaError, match="Text 1 is None"):
        classifier.predict(["a", None])


def test_every_shipped_part_loads_without_being_trusted():
    composer = Composer()
    options = composer.create_hydra().config_loader.get_group_options
    shipped = [(group, name) for group in ("encoder", "adapter", "head") for name in options(group) if name[0] != "_"]
    nodes = [resolve_config(composer.compose([f"{group}={name}"]))[group] for group, name in shipped]
    assert len({bind_model_part(node, trust_code=False).func for node in nodes}) == 9


def test_a_later_normaliser_is_refused(train):
    run = train("data=sample_tamil", "model=svm")
    edit_manifest(run, lambda manifest: manifest["normaliser"].update(version=99))
    with pytest.raises(MaryadaError, match="version 99 is unknown"):
        Classifier.load(run)


def test_a_pruned_run_names_the_command_that_creates_its_model(train, cli):
    run = train("data=sample_tamil", "model=svm", "output_dir=my_runs")
    run.delete_model()
    assert f"maryada resume {run.path}" in cli("predict", run.path, "-t", "a", status=1).err


def test_a_large_file_is_sampled(monkeypatch):
    monkeypatch.setattr(manifest_module, "hash_file", lambda _: pytest.fail("a large file must not be read whole"))
    path = Path("weights")
    with path.open("wb", buffering=0) as file:
        file.truncate(2 * manifest_module.FULL_HASH_BYTES)
        hashes = {manifest_module.hash_sampled(path)}
        file.seek(manifest_module.FULL_HASH_BYTES)
        file.write(b"x" * 2**20)
        hashes.add(manifest_module.hash_sampled(path))
        file.truncate(2 * manifest_module.FULL_HASH_BYTES - 1)
    assert len({*hashes, manifest_module.hash_sampled(path)}) == 3
