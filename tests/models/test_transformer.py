import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from maryada import Classifier
from maryada.errors import MaryadaError


@pytest.mark.parametrize(("adapter", "head", "path"), [("lora", "cls", "export"), ("qlora", "mean", "export/encoder")])
def test_an_adapter_refuses_its_own_merged_export(train, fast_overrides, cli, adapter, head, path):
    run = train(*fast_overrides, f"adapter={adapter}", f"head={head}")
    cli("export", run.path, "export")
    Path("export/model.json").unlink()  # the weights alone must show it
    with pytest.raises(MaryadaError, match="differs in its weights"):
        Classifier.load(run, encoder=path)


@pytest.mark.parametrize("change", ["vocabulary", "normalizer", "in place"])
def test_the_same_weights_with_another_tokenizer_are_refused(train, fast_overrides, make_tiny_encoder, change):
    run = train(*fast_overrides, f"encoder.name={shutil.copytree(make_tiny_encoder(), 'original')}")
    directory = Path(shutil.copytree(make_tiny_encoder(), "other"))
    tokenizer = json.loads((directory / "tokenizer.json").read_text())
    if change == "normalizer":
        tokenizer["normalizer"] = {"type": "Replace", "pattern": {"String": "तू"}, "content": "a"}
    else:
        vocabulary = tokenizer["model"]["vocab"]
        first, second = list(vocabulary)[-2:]
        vocabulary[first], vocabulary[second] = vocabulary[second], vocabulary[first]
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    shutil.rmtree("original")
    if change == "in place":
        Path("original").symlink_to(directory)
    with pytest.raises(MaryadaError, match="differs in its tokenizer"):
        Classifier.load(run, encoder=None if change == "in place" else "other")


def test_the_same_weights_in_another_file_format_are_accepted(train, fast_overrides, make_tiny_encoder):
    run = train(*fast_overrides)
    weights = Path(shutil.copytree(make_tiny_encoder(), "other"), "model.safetensors")
    torch.save(load_file(weights), "other/pytorch_model.bin")
    weights.unlink()
    expected = Classifier.load(run).predict_proba("நன்றி")
    assert np.array_equal(Classifier.load(run, encoder="other").predict_proba("நன்றி"), expected)
