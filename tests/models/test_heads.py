import shutil

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import BertModel

from maryada.models.heads import Standardised
from maryada.models.transformer import WEIGHTS
from maryada.runs.predictions import Predictions


def test_the_default_head_is_invariant_to_the_scale_and_offset_of_the_encoders_states(
    train, fast_overrides, make_tiny_encoder
):
    shutil.copytree(make_tiny_encoder(), "rescaled")
    model = BertModel.from_pretrained(make_tiny_encoder())
    last_norm = model.encoder.layer[-1].output.LayerNorm
    last_norm.weight.data, last_norm.bias.data = last_norm.weight / 8, last_norm.bias / 8 + 1
    model.save_pretrained("rescaled")

    overrides = [*fast_overrides, "trainer.precision=32", "optimizer.lr=3e-3"]
    runs = train(*overrides), train(*overrides, "encoder.name=rescaled")
    expected, actual = (Predictions.read(run.path / "predictions.csv").probabilities[:, 1] for run in runs)
    assert np.abs(expected - actual).max() < expected.std() / 20


def test_shots_keep_the_statistics_that_the_sources_weights_were_fitted_to(train, fast_overrides):
    source, shots = train(*fast_overrides), train(*fast_overrides, "source=sample_tamil", "data=sample_marathi", "k=5")
    before, after = (load_file(run.model / WEIGHTS) for run in (source, shots))
    assert before["head.centre"].any() and not before["head.linear.weight"].equal(after["head.linear.weight"])
    assert all(before[name].equal(after[name]) for name in ("head.centre", "head.spread"))


def test_a_feature_that_is_constant_in_the_measured_texts_keeps_a_bounded_scale():
    head = Standardised(3, 2, 8)
    head.measure_statistics(torch.tensor([[5.0, -2, -2], [5, 2, 2]]))
    assert torch.allclose(head.spread, torch.tensor([2**0.5, 2, 2])) and head.centre.tolist() == [5, 0, 0]
