"""peft's plain LoRA layer as one autograd function, which accumulates in place and stays in the compute dtype."""

from typing import Any

import torch
from torch import Tensor, nn

from maryada.models.kernels.dropout import sample_keep_mask
from maryada.models.kernels.matmul import FastLinear, FrozenMatmul, is_frozen
from maryada.models.kernels.peft_imports import Linear4bit, dequantize_4bit, lora
from maryada.models.precision import get_compute_dtype

_ADAPTER_NAME = "default"


def fuse_lora_layers(model: nn.Module) -> None:
    for module in model.modules():
        if _can_fuse(module):
            if type(module.base_layer) is nn.Linear:
                module.base_layer.__class__ = FastLinear
            module.__class__ = FusedLoraLinear


def _can_fuse(module: Any) -> bool:
    """Return whether `module` computes exactly the formula of `_FusedLoraFunction`. A variant such as DoRA does not."""
    if type(module) not in (lora.Linear, Linear4bit) or list(module.lora_A) != [_ADAPTER_NAME]:
        return False
    dropout, projections = module.lora_dropout[_ADAPTER_NAME], (*module.lora_A.values(), *module.lora_B.values())
    return (
        not module.lora_variant
        and (type(module) is Linear4bit or type(module.base_layer) is nn.Linear)
        and is_frozen(module.base_layer)
        and all(type(projection) is nn.Linear and projection.bias is None for projection in projections)
        and (type(dropout) is nn.Identity or (type(dropout) is nn.Dropout and dropout.p < 1))
    )


class FusedLoraLinear(lora.Linear):
    def forward(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        base_layer: Any = self.base_layer
        is_active = self.active_adapters == [_ADAPTER_NAME] and not (self.disable_adapters or self.merged)
        if args or kwargs or not is_active or not is_frozen(base_layer):
            return super().forward(x, *args, **kwargs)
        if isinstance(base_layer, FastLinear):
            matmul = base_layer.get_matmul()
        else:
            matmul = _QuantisedMatmul(base_layer, get_compute_dtype(x.device, x.dtype))
        tokens = x.reshape(-1, x.size(-1)).to(matmul.dtype)
        p = getattr(self.lora_dropout[_ADAPTER_NAME], "p", 0.0) if self.training else 0.0
        a, b = self.lora_A[_ADAPTER_NAME].weight, self.lora_B[_ADAPTER_NAME].weight
        mask = sample_keep_mask(tokens, p) if p else None
        scale = self.scaling[_ADAPTER_NAME] / (1 - p)
        return _FusedLoraFunction.apply(tokens, matmul, a, b, mask, scale).view(*x.shape[:-1], -1)


class _FusedLoraFunction(torch.autograd.Function):
    """y = x Wᵀ + bias + scale · ((x ⊙ mask) Aᵀ) Bᵀ, for a frozen W and bias. x is [token_count, in_features]."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, matmul: FrozenMatmul, a: Tensor, b: Tensor, mask: Tensor | None, scale: float
    ) -> Tensor:
        a, b = a.to(x.dtype), b.to(x.dtype)
        masked_x = x if mask is None else x * mask
        low_rank = masked_x @ a.T  # [token_count, r]
        ctx.save_for_backward(a, b, mask, masked_x, low_rank)
        ctx.matmul, ctx.scale = matmul, scale
        return matmul.forward(x).addmm_(low_rank, b.T, alpha=scale)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        a, b, mask, masked_x, low_rank = ctx.saved_tensors
        grad = grad.contiguous()
        grad_low_rank = _compute_scaled_matmul(grad, b, ctx.scale)
        grad_x = None
        if ctx.needs_input_grad[0]:
            grad_x = ctx.matmul.backward(grad)
            grad_x = grad_x.addmm_(grad_low_rank, a) if mask is None else grad_x.addcmul_(grad_low_rank @ a, mask)
        return grad_x, None, grad_low_rank.T @ masked_x, _compute_scaled_matmul(grad.T, low_rank, ctx.scale), None, None


def _compute_scaled_matmul(left: Tensor, right: Tensor, scale: float) -> Tensor:
    return left.new_empty(len(left), right.size(1)).addmm_(left, right, beta=0, alpha=scale)


class _QuantisedMatmul(FrozenMatmul):
    """Dequantises a 4-bit weight for each multiplication, and never stores the result."""

    def __init__(self, layer: Any, dtype: torch.dtype) -> None:
        self._quantised_weight, self.dtype = layer.weight, dtype
        self.bias = None if layer.bias is None else layer.bias.to(dtype)

    @property
    def weight(self) -> Tensor:
        return dequantize_4bit(self._quantised_weight.data, self._quantised_weight.quant_state).to(self.dtype)
