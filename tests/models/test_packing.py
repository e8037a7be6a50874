"""The fast path against stock transformers and stock peft, on padded batches."""

import copy
import random

import pytest
import torch
import transformers
from peft import LoraConfig, inject_adapter_in_model

from maryada.corpus.readers import sample
from maryada.models.adapters import Full, Lora, QLora
from maryada.models.encoders import Pretrained
from maryada.models.heads import Convolution, FirstToken, Mean
from maryada.models.kernels.row_packing import assign_rows
from maryada.models.network import Network

TEXTS = [row.text for row in sample("hindi").train[:15]] + [""]
TARGETS = torch.arange(len(TEXTS)) % 3


def compute_gradients(logits, module):
    torch.nn.functional.cross_entropy(logits, TARGETS).backward()
    return {name: weight.grad for name, weight in module.named_parameters() if weight.grad is not None}


def assert_equals_stock(pretrained, adapter, head, tolerance=1e-4):
    network = Network(pretrained, adapter, head, classes=3, max_length=48).eval()
    options = adapter.get_loading_options(torch.float32, torch.device("cpu"))
    stock = transformers.AutoModel.from_pretrained(pretrained.directory, **pretrained.config, **options)
    for layer in stock.modules():
        layer.support_avx512bf16_for_cpu = False  # a 4-bit layout that has no backward pass
    if isinstance(adapter, Lora):
        for name, weight in network.named_parameters():
            if "lora_B" in name:
                torch.nn.init.normal_(weight, std=0.02)
        layer_names = [name for name, layer in stock.named_modules() if isinstance(layer, torch.nn.Linear)]
        inject_adapter_in_model(LoraConfig(r=16, lora_alpha=32, target_modules=layer_names), stock)
    trainable_weights = {name: weight for name, weight in network.encoder.named_parameters() if weight.requires_grad}
    assert not torch.nn.Module.float(stock).load_state_dict(trainable_weights, strict=False).unexpected_keys
    padding = "max_length" if head is Convolution else True
    padded = network.collator.tokenizer(TEXTS, padding=padding, truncation=True, max_length=48, return_tensors="pt")
    output, mask = (
        stock.eval()(padded.input_ids, attention_mask=padded.attention_mask),
        padded.attention_mask[..., None],
    )
    states = output.last_hidden_state
    pooled = {
        Mean: (states * mask).sum(1) / mask.sum(1),
        FirstToken: output.get("pooler_output", states[:, 0]),
        Convolution: states,
    }
    expected = copy.deepcopy(network.head)(pooled[head])

    batch = network.collator.collate(network.collator.encode(TEXTS))
    logits = network(batch)
    torch.testing.assert_close(logits, expected, atol=tolerance, rtol=tolerance)
    actual_gradients, expected_gradients = (
        compute_gradients(logits, network.encoder),
        compute_gradients(expected, stock),
    )
    assert actual_gradients
    torch.testing.assert_close(actual_gradients, expected_gradients, atol=tolerance, rtol=tolerance)
    return batch


@pytest.mark.parametrize("head", [Mean, FirstToken])
@pytest.mark.parametrize("adapter", [Lora(), Full()], ids=["lora", "full"])
@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta", "albert", "modernbert", "gemma3"])
def test_logits_and_gradients_equal_the_stock_path(make_tiny_encoder, architecture, adapter, head):
    config = {"use_bidirectional_attention": True} if architecture == "gemma3" else {}
    batch = assert_equals_stock(Pretrained(str(make_tiny_encoder(architecture)), config=config), adapter, head)
    assert (len(batch.owner) == len(TEXTS)) == (architecture in ("modernbert", "gemma3"))


def test_qlora_equals_the_stock_path(make_tiny_encoder):
    assert_equals_stock(Pretrained(str(make_tiny_encoder())), QLora(), FirstToken)


def test_the_convolution_head_reads_every_position_of_a_padded_row(make_tiny_encoder):
    assert assert_equals_stock(Pretrained(str(make_tiny_encoder())), Lora(), Convolution).owner.shape == (
        len(TEXTS),
        48,
    )


@pytest.mark.real_weights
@pytest.mark.parametrize(
    "name",
    [
        "FacebookAI/xlm-roberta-base",
        "google-bert/bert-base-multilingual-cased",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
)
def test_real_encoders_equal_the_stock_path(name):
    assert_equals_stock(Pretrained(name), Lora(), FirstToken, tolerance=1e-3)


def test_rows_hold_every_text_once_with_little_padding():
    generator, token_count, padded = random.Random(0), 0, 0
    for _ in range(200):
        lengths = [min(128, 3 + int(generator.lognormvariate(2.9, 0.8))) for _ in range(16)]
        rows = assign_rows(lengths)
        assert sorted(index for row in rows for index in row) == list(range(16))
        token_count, padded = (
            token_count + sum(lengths),
            padded + len(rows) * max(sum(lengths[index] for index in row) for row in rows),
        )
    assert padded / token_count < 1.06
