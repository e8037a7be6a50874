"""Merge a transformer's adapter into its encoder, and save it as a stock Hugging Face classifier if one matches."""

__lazy_modules__ = ["bitsandbytes.functional"]

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from bitsandbytes.functional import dequantize_4bit
from safetensors.torch import save_file
from torch import nn

from maryada.components import PREFIX
from maryada.models.adapters import Lora, QLora
from maryada.models.heads import FirstToken
from maryada.models.hub import is_local_directory
from maryada.models.manifest import LoadOptions, Manifest
from maryada.models.network import Network
from maryada.models.transformer import WEIGHTS, load_network, save_encoder

# The module names of BERT's pooler and of the output layer in each stock classifier, by model type.
_STOCK_NAMES = {
    **{model_type: (f"{model_type}.pooler", "classifier") for model_type in ("bert", "albert")},
    **dict.fromkeys(("roberta", "xlm-roberta", "camembert"), ("classifier", "classifier.out_proj")),
}
_FULL_ADAPTER = {"_target_": PREFIX + "full_adapter", "name": "full"}


def write_merged_model(
    source: Path, manifest: Manifest, load_options: LoadOptions, target: Path
) -> tuple[Manifest, bool]:
    """Write the weights in fp32. Return their manifest, and whether `transformers` alone can load them."""
    spec = {**manifest.spec, "precision": "32-true"}
    network = load_network(source, spec, len(manifest.classes.names), load_options, torch.device("cpu"))
    _dequantise_layers(network.encoder)
    (Lora() if isinstance(network.adapter, QLora) else network.adapter).merge(network.encoder)
    head_weights = network.head.state_dict(prefix="head.")
    is_stock = type(network.head) is FirstToken and network.encoder.config.model_type in _STOCK_NAMES
    is_stock = is_stock and not network.pretrained.trust_remote_code
    if is_stock:
        _build_stock_classifier(network, manifest).save_pretrained(target)
        tokenizer = copy.deepcopy(network.collator.tokenizer)
        tokenizer.model_max_length = spec["max_length"]
        tokenizer.save_pretrained(target)
        head_weights |= network.encoder.pooler.state_dict(prefix="encoder.pooler.")
    else:
        save_encoder(network, target / "encoder")
    save_file({name: weight.contiguous() for name, weight in head_weights.items()}, target / WEIGHTS)
    spec |= {"adapter": _FULL_ADAPTER, "encoder_folder": "." if is_stock else "encoder", "encoder_signatures": None}
    if is_local_directory(spec["encoder"]["name"]):  # an export omits the author's paths
        spec["encoder"] = {**spec["encoder"], "name": Path(spec["encoder"]["name"]).name}
    return replace(manifest, spec=spec | {"precision": manifest.spec["precision"]}), is_stock


def _build_stock_classifier(network: Network, manifest: Manifest) -> Any:
    config = copy.deepcopy(network.encoder.config)
    config.id2label = dict(enumerate(manifest.classes.names))
    config.label2id = {name: index for index, name in config.id2label.items()}
    config.problem_type = "single_label_classification"
    model = transformers.AutoModelForSequenceClassification.from_config(config, attn_implementation="sdpa")
    pooler, output = _STOCK_NAMES[config.model_type]
    state = {}
    for name, weight in network.encoder.state_dict().items():
        prefix = pooler if name.startswith("pooler.") else model.base_model_prefix
        state[f"{prefix}.{name.removeprefix('pooler.')}"] = weight
    for name, weight in network.head.get_submodule("linear").state_dict().items():
        state[f"{output}.{name}"] = weight / manifest.decision.temperature
    model.load_state_dict(state, assign=True)
    return model


def _dequantise_layers(encoder: Any) -> None:
    """Replace 4-bit layers with equivalent fp32 ones, so that the adapter merges without rounding."""
    for name, module in list(encoder.named_modules()):
        if state := getattr(dict(module.named_parameters(recurse=False)).get("weight"), "quant_state", None):
            linear = nn.Linear(module.in_features, module.out_features, bias=module.bias is not None)
            linear.weight.data, linear.bias = dequantize_4bit(module.weight.data, state).float(), module.bias
            encoder.set_submodule(name, linear)
    vars(encoder.config).pop("quantization_config", None)
    vars(encoder).pop("hf_quantizer", None)
