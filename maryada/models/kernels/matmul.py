"""Matrix multiplication by the weight of a frozen linear layer."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from maryada.models.precision import get_compute_dtype, has_bf16

_TYPICAL_TOKEN_COUNT = 512
_CAN_PREPACK = torch.backends.mkldnn.is_available() and has_bf16(torch.device("cpu"))


class FrozenMatmul:
    """A linear layer's output and input gradient, computed outside autograd."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight, self.bias, self.dtype = weight, bias, weight.dtype

    @property
    def weight(self) -> Tensor:
        return self._weight

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, self.weight, self.bias)

    def backward(self, grad: Tensor) -> Tensor:
        return grad @ self.weight


class PrepackedMatmul(FrozenMatmul):
    """Reorders a bf16 weight for oneDNN once. Reordering it for each call takes a fifth of a small batch's time."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self._forward_weight, self.bias, "none", [], "")

    def backward(self, grad: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(grad, self._backward_weight, None, "none", [], "")

    @cached_property
    def _forward_weight(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.contiguous(), _TYPICAL_TOKEN_COUNT)

    @cached_property
    def _backward_weight(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.T.contiguous(), _TYPICAL_TOKEN_COUNT)


class FastLinear(nn.Linear):
    """A linear layer that uses a `FrozenMatmul` whenever its output needs no gradient."""

    _prepacked: PrepackedMatmul | None = None

    def forward(self, input: Tensor) -> Tensor:
        if input.requires_grad or not is_frozen(self):
            return super().forward(input)
        matmul = self.get_matmul()
        return matmul.forward(input.to(matmul.dtype))

    def get_matmul(self) -> FrozenMatmul:
        """Return the multiplication by this layer's weight, in the current compute dtype."""
        weight, bias = self.weight, self.bias
        dtype = get_compute_dtype(weight.device, weight.dtype)
        if weight.is_cpu and dtype == weight.dtype == torch.bfloat16 and _CAN_PREPACK:
            self._prepacked = self._prepacked or PrepackedMatmul(weight, bias)
            return self._prepacked
        return FrozenMatmul(weight.to(dtype), None if bias is None else bias.to(dtype))


def is_frozen(layer: Any) -> bool:
    """Return whether neither the weight nor the bias of a linear layer requires a gradient."""
    return not (layer.weight.requires_grad or (layer.bias is not None and layer.bias.requires_grad))


def replace_linear_layers(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = FastLinear
