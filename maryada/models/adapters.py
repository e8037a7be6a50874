"""Adapters, which select or add the encoder weights that are trained."""

__lazy_modules__ = ["maryada.models.kernels.peft_imports"]

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from maryada.errors import MaryadaError
from maryada.models.kernels.peft_imports import (
    BitsAndBytesConfig,
    Linear4bit,
    LoraConfig,
    inject_adapter_in_model,
    lora,
)


@dataclass(frozen=True)
class Adapter:
    """The base class. Its fields are the keys of the `adapter` config."""

    name: str = ""

    def get_loading_options(self, dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
        """Return additional keyword arguments for `from_pretrained`.

        Args:
            dtype: The compute dtype.
            device: The device that the network will run on.
        """
        return {}

    def apply(self, encoder: nn.Module) -> None:
        """Modify `encoder` in place. The parameters that then have `requires_grad` are trained and saved.

        Args:
            encoder: A stock transformers model in fp32.
        """
        raise NotImplementedError

    def merge(self, encoder: nn.Module) -> None:
        """Merge the trained weights into the base weights, in place, for prediction and export.

        Args:
            encoder: The model after `apply`, with the trained weights loaded.
        """


class Full(Adapter):
    """Train every parameter of the encoder."""

    def apply(self, encoder: nn.Module) -> None:
        encoder.requires_grad_(True)


@dataclass(frozen=True)
class Frozen(Adapter):
    """Train only the head. `C` is the inverse regularisation strength of a linear head, as in scikit-learn."""

    C: float = 1.0

    def apply(self, encoder: nn.Module) -> None:
        encoder.requires_grad_(False)


@dataclass(frozen=True)
class Lora(Adapter):
    """LoRA (Hu et al., 2022) on the layers whose names end in one of `targets`, or on every linear layer."""

    r: int = 16
    alpha: float = 32
    dropout: float = 0.1
    targets: Sequence[str] | None = None

    def create_config(self, layer_names: list[str]) -> "LoraConfig":
        """Return peft's config. Override this for a variant: `replace(super().create_config(...), use_dora=True)`.

        Args:
            layer_names: The qualified names of the linear layers that match `targets`.
        """
        settings: Any = {"r": self.r, "lora_alpha": self.alpha, "lora_dropout": self.dropout}
        return LoraConfig(target_modules=layer_names, **settings)

    def apply(self, encoder: nn.Module) -> None:
        inject_adapter_in_model(self.create_config(self._select_layers(encoder)), encoder)
        for weight in encoder.parameters():
            if weight.requires_grad:  # peft creates the adapter of a 4-bit layer in half precision
                weight.data = weight.data.float()

    @torch.no_grad()
    def merge(self, encoder: nn.Module) -> None:
        modules: list[tuple[str, Any]] = list(encoder.named_modules())
        for name, module in modules:
            if not isinstance(module, lora.LoraLayer):
                continue
            base_layer = module.get_base_layer()
            for weight in base_layer.parameters():  # peft adds in place, and these may be views of a mapped file
                weight.data = weight.data.clone()
            # Export dequantises the base layer of a 4-bit adapter, whose own `merge` expects a 4-bit weight.
            is_dequantised = isinstance(module, Linear4bit) and not hasattr(base_layer.weight, "quant_state")
            layer_class: Any = lora.Linear if is_dequantised else type(module)
            layer_class.merge(module)
            encoder.set_submodule(name, base_layer)

    def _select_layers(self, encoder: nn.Module) -> list[str]:
        layer_names = [name for name, module in encoder.named_modules() if isinstance(module, nn.Linear)]
        suffixes = tuple(f".{target}" for target in self.targets or layer_names)
        for suffix in suffixes:
            if not any(f".{name}".endswith(suffix) for name in layer_names):
                choices = ", ".join(sorted({name.rpartition(".")[2] for name in layer_names}))
                raise MaryadaError(f"adapter.targets: this encoder has no layer {suffix[1:]!r}. It has: {choices}.")
        return [name for name in layer_names if f".{name}".endswith(suffixes)]


class QLora(Lora):
    """LoRA on an encoder whose linear layers are held in 4-bit NF4 (Dettmers et al., 2023)."""

    def get_loading_options(self, dtype: torch.dtype, device: torch.device) -> dict[str, Any]:
        quantisation = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype, llm_int8_skip_modules=["pooler"]
        )
        return {"quantization_config": quantisation, "device_map": {"": device}}

    def apply(self, encoder: nn.Module) -> None:
        # On some CPUs the first evaluation would repack the weights into a layout that has no backward pass.
        for module in encoder.modules():
            if hasattr(module, "support_avx512bf16_for_cpu"):
                vars(module)["support_avx512bf16_for_cpu"] = False
        super().apply(encoder)

    def merge(self, encoder: nn.Module) -> None:
        """Do nothing: quantising the merged weight to 4 bits would lose most of the adapter's update."""
