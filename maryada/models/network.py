"""An encoder, an adapter and a head as one module."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from maryada.errors import MaryadaError
from maryada.models.adapters import Adapter
from maryada.models.encoders import Pretrained, compute_signature, require_bidirectional
from maryada.models.heads import FirstToken, Head
from maryada.models.kernels.first_token import compute_first_states
from maryada.models.kernels.matmul import FastLinear
from maryada.models.kernels.selection import Shortcut, apply_kernels
from maryada.models.packing import Collator, Packed
from maryada.models.precision import get_compute_dtype

_CPU_TOKEN_BUDGET, _GPU_TOKEN_BUDGET = 1024, 8192
_CPU = torch.device("cpu")


class Network(nn.Module):
    """A text classifier. It is built in fp32, and `move_to_device` applies `dtype` and `device`.

    Args:
        encoder: The pretrained encoder to load.
        adapter: Selects or adds the encoder weights that are trained.
        head: Called with `hidden_size`, `classes` and `max_length` to create the head.
        classes: The number of classes.
        max_length: The token count at which a text is truncated.
        dtype: The compute dtype.
        device: The device to run on.
        seed: The seed for initialising the head and the adapter.
        fast_kernels: Whether to apply the speed-ups in `kernels`. False leaves stock transformers and peft modules.
    """

    def __init__(
        self,
        encoder: Pretrained,
        adapter: Adapter,
        head: Callable[..., Head],
        classes: int,
        max_length: int = 128,
        dtype: torch.dtype = torch.float32,
        device: torch.device = _CPU,
        seed: int = 0,
        fast_kernels: bool = True,
    ) -> None:
        super().__init__()
        position_count = getattr(encoder.architecture, "max_position_embeddings", max_length)
        position_count -= encoder.first_position or 0
        if max_length > position_count:
            raise MaryadaError(
                f"data.max_length={max_length} is more than the {position_count} tokens of {encoder.name}."
            )
        self.pretrained, self.adapter, self.classes = encoder, adapter, classes
        self.compute_dtype, self._target_device = dtype, device
        tokenizer = encoder.load_tokenizer()
        self.encoder = encoder.load_model(**adapter.get_loading_options(dtype, device))
        self.signature = compute_signature(self.encoder)
        torch.manual_seed(seed)
        self.head = head(hidden_size=encoder.architecture.hidden_size, classes=classes, max_length=max_length)
        if not self.head.uses_pooler and hasattr(self.encoder, "pooler"):
            self.encoder.pooler = None
        adapter.apply(self.encoder)
        require_bidirectional(self.encoder.eval(), encoder.name)
        self.shortcuts: set[Shortcut] = set()
        if fast_kernels:
            self.shortcuts = apply_kernels(
                self.encoder,
                can_pack=encoder.first_position is not None,
                reads_first_token=type(self.head) is FirstToken,
                has_remote_code=encoder.trust_remote_code,
            )
        self.is_frozen = not any(parameter.requires_grad for parameter in self.encoder.parameters())
        # An adapter may add running statistics. The buffers of a frozen encoder never change.
        buffer_names = dict(self.encoder.named_buffers()).keys() & self.encoder.state_dict()
        self._encoder_buffer_names = [] if self.is_frozen else sorted(f"encoder.{name}" for name in buffer_names)
        first_position = encoder.first_position if Shortcut.ROW_PACKING in self.shortcuts else None
        self.collator = Collator(tokenizer, max_length, first_position, self.head.fixed_width)
        self.train()

    def move_to_device(self) -> Self:
        """Move to the device, and cast frozen weights to the compute dtype once, not at each step. Norms stay fp32."""
        for module in self.encoder.modules():
            is_castable = type(module) in (nn.Linear, FastLinear) or isinstance(module, nn.Embedding)  # not 4-bit
            if is_castable and not any(weight.requires_grad for weight in module.parameters()):
                module.to(self.compute_dtype)
        if self.compute_dtype != torch.float32:
            for weight in self.encoder.parameters():
                if weight.ndim == 1:  # a remaining view would keep the whole mapped fp32 file in memory
                    weight.data = weight.data.clone()
        return self.to(self._target_device)

    def checkpoint_activations(self) -> None:
        """Recompute each layer's activations in the backward pass instead of storing them."""
        if not self.is_frozen:  # transformers 5.23 renamed the method
            enable = getattr(self.encoder, "activation_checkpointing_enable", None)
            (enable or self.encoder.gradient_checkpointing_enable)()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and not self.is_frozen)
        return self

    @property
    def device(self) -> torch.device:
        return next(self.head.parameters()).device

    @property
    def token_budget(self) -> int:
        """The token budget of an inference batch."""
        return _CPU_TOKEN_BUDGET if self.device == _CPU else _GPU_TOKEN_BUDGET

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.compute_dtype, enabled=self.compute_dtype != torch.float32)

    def has_constant_features(self) -> bool:
        """Return whether the features are independent of all trainable weights, including those of `Head.pool`."""
        if not self.is_frozen:
            return False
        with torch.inference_mode(False), torch.enable_grad(), self.autocast():
            batch = self.collator.collate(self.collator.encode(["a b c d e f g h"] * 2)).to(self.device)
            states = torch.ones(*batch.owner.shape, self.pretrained.architecture.hidden_size, device=self.device)
            was_training = self.head.training
            features = self.head.eval().pool(states, batch, self.encoder)
            self.head.train(was_training)
        return not features.requires_grad

    def compute_features(self, batch: Packed) -> Tensor:
        """Return the input of the head's `forward`, [B, ...]."""
        inputs = batch.to_encoder_inputs(get_compute_dtype(batch.owner.device, torch.float32))
        if Shortcut.FIRST_TOKEN in self.shortcuts:
            states = compute_first_states(self.encoder, inputs, batch.first)  # [B, 1, H]
            batch = batch._replace(first=torch.arange(len(states), device=states.device))
        else:
            states = self.encoder(**inputs).last_hidden_state  # [R, W, H]
        return self.head.pool(states, batch, self.encoder)

    def forward(self, batch: Packed | Tensor) -> Tensor:
        """Return fp32 logits [B, classes] for a batch of texts, or for their precomputed features."""
        features = self.compute_features(batch) if isinstance(batch, Packed) else batch
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features.float())

    @torch.no_grad()
    def map_texts(
        self, function: Callable[[Packed], Tensor], texts: Sequence[str], on_progress: Callable[[int], None]
    ) -> Tensor:
        """Apply `function` in eval mode to batches of similar length. The results are in the order of `texts`."""
        was_training, ids = self.training, self.collator.encode(texts)
        results = torch.empty(0)
        self.eval()
        for indices in self.collator.group_by_length(ids, self.token_budget):
            batch = self.collator.collate([ids[index] for index in indices])
            with self.autocast():
                values = function(batch.to(self.device)).cpu()
            if not len(results):
                results = values.new_empty(len(texts), *values.shape[1:])
            results[indices] = values
            on_progress(len(indices))
        self.train(was_training)
        return results

    def get_trainable_state(self) -> dict[str, Tensor]:
        """Return the tensors that training changes: the trainable weights and the persistent buffers."""
        weights = {name: weight.detach() for name, weight in self.named_parameters() if weight.requires_grad}
        buffers = {name: buffer for name, buffer in self.named_buffers() if name in self._encoder_buffer_names}
        return weights | buffers | self.head.state_dict(prefix="head.")

    def load_trainable_state(self, state: Mapping[str, Tensor]) -> None:
        current_state = self.get_trainable_state()
        # Format-1 models and checkpoints may hold no buffers of the encoder.
        state = {name: current_state[name] for name in current_state.keys() & self._encoder_buffer_names} | dict(state)
        mismatches = current_state.keys() ^ state.keys()
        mismatches = mismatches or {name for name in state if state[name].shape != current_state[name].shape}
        if mismatches:
            raise MaryadaError(
                f"The saved weights do not fit this model: {len(mismatches)} differ, such as {min(mismatches)}."
            )
        for name, weight in current_state.items():
            weight.copy_(state[name])
