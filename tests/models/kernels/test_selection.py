"""The switch that turns the kernels off, and the layers to which they do not apply."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
import torch
import transformers
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners import lora

from maryada import Classifier
from maryada.corpus.readers import sample
from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.models.adapters import Frozen, Full, Lora, QLora
from maryada.models.encoders import Pretrained
from maryada.models.heads import FirstToken, Mean
from maryada.models.kernels.fused_lora import FusedLoraLinear
from maryada.models.manifest import Manifest
from maryada.models.network import Network

TEXTS = [row.text for row in sample("tamil").test[:12]]


@dataclass(frozen=True)
class LoraVariant(Lora):
    options: dict = field(default_factory=dict)

    def create_config(self, layer_names):
        return replace(super().create_config(layer_names), **self.options)


def list_kernel_classes(network):
    return {type(module) for module in network.modules() if ".kernels." in type(module).__module__}


def assert_is_stock(network):
    assert not list_kernel_classes(network) and not network.shortcuts
    assert network.encoder.config._attn_implementation == "sdpa"
    assert len(collate_texts(network).owner) == len(TEXTS)


def collate_texts(network):
    return network.collator.collate(network.collator.encode(TEXTS))


def perturb_trainable_weights(network):
    torch.manual_seed(0)
    for weight in network.get_trainable_state().values():
        weight.add_(0.05 * torch.randn_like(weight))


@pytest.mark.parametrize(
    "adapter", [Lora(dropout=0), QLora(dropout=0), Full(), Frozen()], ids=lambda a: type(a).__name__
)
@pytest.mark.parametrize("head", [FirstToken, Mean])
def test_logits_and_gradients_are_equal_with_and_without_kernels(make_tiny_encoder, adapter, head):
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    encoder = Pretrained(str(make_tiny_encoder()), config=no_dropout)
    fast, stock = (Network(encoder, adapter, head, 2, fast_kernels=value).move_to_device() for value in (True, False))
    assert list_kernel_classes(fast) and len(collate_texts(fast).owner) < len(TEXTS)
    assert_is_stock(stock)
    results = []
    for network in (fast, stock):
        perturb_trainable_weights(network)
        network.head.eval()
        logits = network(collate_texts(network))
        logits.square().mean().backward()
        results.append((logits, {name: p.grad for name, p in network.named_parameters() if p.requires_grad}))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("adapter", ["lora", "full"])
def test_a_run_without_kernels_trains_resumes_and_exports(train, cli, fast_overrides, monkeypatch, adapter):
    command = [*fast_overrides, f"adapter={adapter}", "head=cls", "trainer.precision=32", "trainer.fast_kernels=false"]

    def fail_at_step_3(module, *_):
        assert_is_stock(module.network)
        if module.global_step == 3:
            raise MaryadaError("stopped")

    with monkeypatch.context() as patched, pytest.raises(MaryadaError, match="stopped"):
        patched.setattr(ClassifierModule, "on_before_backward", fail_at_step_3)
        train(*command, "checkpoint.every_n_steps=1")
    run = train(*command)
    assert run.record["resumed_at"] == [3] and Manifest.read(run.model).spec["fast_kernels"] is False
    classifier = Classifier.load(run)
    assert_is_stock(classifier.scorer.network)
    cli("export", run.path, "exported")
    np.testing.assert_allclose(
        Classifier.load("exported").predict_proba(TEXTS), classifier.predict_proba(TEXTS), atol=1e-5
    )


def test_the_spec_omits_the_default(train, fast_overrides):
    assert "fast_kernels" not in Manifest.read(train(*fast_overrides, "trainer.max_steps=1").model).spec


@pytest.mark.parametrize("options", [{"use_dora": True}, {"lora_bias": True}, {"bias": "all"}], ids=str)
def test_a_lora_variant_equals_stock_peft_before_and_after_merging(make_tiny_encoder, options):
    adapter = LoraVariant(options=options, targets=["query", "dense"])
    network = Network(Pretrained(str(make_tiny_encoder())), adapter, FirstToken, 2).move_to_device().eval()
    assert FusedLoraLinear not in list_kernel_classes(network)
    perturb_trainable_weights(network)
    stock = transformers.AutoModel.from_pretrained(make_tiny_encoder())
    inject_adapter_in_model(LoraConfig(r=16, lora_alpha=32, target_modules=["query", "dense"], **options), stock)
    stock.load_state_dict(network.encoder.state_dict())
    inputs = network.collator.tokenizer(TEXTS, padding=True, return_tensors="pt")
    expected = stock.eval()(inputs.input_ids, attention_mask=inputs.attention_mask).pooler_output

    torch.testing.assert_close(network.compute_features(collate_texts(network)), expected, atol=1e-4, rtol=1e-4)
    adapter.merge(network.encoder)
    assert not any(isinstance(module, lora.LoraLayer) for module in network.modules())
    torch.testing.assert_close(network.compute_features(collate_texts(network)), expected, atol=1e-4, rtol=1e-4)


def test_a_fused_layer_can_be_disabled_like_a_stock_one(make_tiny_encoder):
    network = Network(Pretrained(str(make_tiny_encoder())), Lora(), Mean, 2).eval()
    expected = network.compute_features(collate_texts(network))
    perturb_trainable_weights(network)
    assert not torch.allclose(network.compute_features(collate_texts(network)), expected, atol=1e-3)
    for module in network.modules():
        if isinstance(module, FusedLoraLinear):
            module.enable_adapters(False)
    torch.testing.assert_close(network.compute_features(collate_texts(network)), expected)
