from contextlib import nullcontext
from itertools import chain

import pytest
import torch
from safetensors.torch import load_file

from maryada.corpus.readers import sample
from maryada.models.adapters import Full
from maryada.models.encoders import Pretrained
from maryada.models.heads import Mean
from maryada.models.kernels.sparse_embeddings import restrict_embeddings
from maryada.models.network import Network


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta", "albert", "modernbert", "gemma3"])
def test_weights_and_predictions_equal_those_of_training_every_row(make_tiny_encoder, architecture):
    config = {"use_bidirectional_attention": True} if architecture == "gemma3" else {}
    results = []
    for is_sparse in (False, True):
        network = (
            Network(Pretrained(str(make_tiny_encoder(architecture)), config=config), Full(), Mean, classes=2)
            .double()
            .eval()
        )
        network.head.float()
        texts, unseen_texts = (
            network.collator.encode([row.text for row in sample(name).train[:12]]) for name in ("hindi", "tamil")
        )
        with restrict_embeddings(network.encoder, chain(*texts)) if is_sparse else nullcontext():
            trainable_weights = [weight for weight in network.parameters() if weight.requires_grad]
            optimizer = torch.optim.AdamW(trainable_weights, lr=1e-2, eps=1e-4, weight_decay=5)
            for start in (0, 4, 8):
                network(network.collator.collate(texts[start : start + 4])).square().sum().backward()
                optimizer.step()
                optimizer.zero_grad()
            logits = network(network.collator.collate(unseen_texts))
        results.append((network.get_trainable_state(), logits, sum(map(torch.numel, trainable_weights))))
    torch.testing.assert_close(results[1][:2], results[0][:2])
    assert results[1][2] < results[0][2]


def test_a_run_saves_the_same_table_as_a_dense_update(train, fast_overrides):
    overrides = [
        *fast_overrides,
        "adapter=full",
        "trainer.precision=32",
        "optimizer.lr=1e-3",
        "optimizer.weight_decay=2",
    ]
    sparse_run, dense_run = train(*overrides), train(*overrides, "optimizer._target_=torch.optim.adamw.AdamW")
    actual, expected = (load_file(run.model / "encoder" / "model.safetensors") for run in (sparse_run, dense_run))
    name = "embeddings.word_embeddings.weight"
    assert actual.keys() == expected.keys()
    torch.testing.assert_close(actual[name], expected[name])
    assert sparse_run.record["cost"]["trainable_parameters"] == dense_run.record["cost"]["trainable_parameters"]


def test_activation_checkpointing_changes_only_rounding(train, fast_overrides):
    no_dropout = [f"+encoder.config.{layer}_dropout_prob=0.0" for layer in ("hidden", "attention_probs")]
    overrides = [*fast_overrides, *no_dropout, "adapter=full", "head=cls", "trainer.precision=32"]
    runs = train(*overrides), train(*overrides, "trainer.activation_checkpointing=true", "output_dir=other")
    torch.testing.assert_close(*(load_file(run.model / "encoder" / "model.safetensors") for run in runs))
