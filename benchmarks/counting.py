"""Counting a training step's memory and operators. On a CPU, the GPU code paths are forced."""

import gc
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch.distributed._tools.mem_tracker import MemTracker
from torch.utils._python_dispatch import TorchDispatchMode

import maryada
from benchmarks import stock_training
from maryada.models.adapters import Adapter, Frozen, Full, Lora, QLora
from maryada.models.encoders import Pretrained
from maryada.models.heads import Mean
from maryada.models.network import Network
from maryada.models.precision import choose_device
from tests.tiny_models import save_encoder

_DEVICE = choose_device()
_T4_BYTES, _TOKEN_COUNT = 15e9, 256
_ADAPTERS = {"frozen": Frozen(), "qlora": QLora(), "lora": Lora(), "full": Full()}
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
_GEMMA = {
    **{"hidden_size": 640, "num_hidden_layers": 18, "num_attention_heads": 4, "intermediate_size": 2048},
    **{"head_dim": 256, "sliding_window": 512, "layer_types": None, "use_bidirectional_attention": True},
}
_SHAPES = {
    "xlmr": ("xlm-roberta", {**_BASE, "vocab_size": 250_002}),
    "indicbert_v2": ("bert", {**_BASE, "vocab_size": 250_000}),
    "muril": ("bert", {**_BASE, "vocab_size": 197_285}),
    "mbert": ("bert", {**_BASE, "vocab_size": 119_547}),
    "minilm": ("bert", {**_BASE, "hidden_size": 384, "intermediate_size": 1536, "vocab_size": 250_037}),
    "indicbert_v3": ("gemma3", {**_GEMMA, "vocab_size": 262_144}),
}


def prepare_benchmark(directory: str) -> dict[str, Any]:
    """Describe the device and the encoder shapes, and write a narrow encoder with XLM-R's layer count.

    The operator count does not depend on width.
    """
    save_encoder("xlm-roberta", Path(directory, "narrow"), num_hidden_layers=12)
    has_gpu = _DEVICE.type == "cuda"
    return {
        "shapes": list(_SHAPES),
        "has_gpu": has_gpu,
        "device": torch.cuda.get_device_name() if has_gpu else "estimate",
    }


def measure_peak_memory(
    shape: str, directory: str, batch_size: int = 16, checkpointing: bool = False
) -> dict[str, float]:
    """Return each adapter's peak GB for `batch_size` texts of 256 tokens, with every embedding row trained.

    On a CPU, bf16 replaces fp16.
    """
    model_type, sizes = _SHAPES[shape]
    if not Path(directory).exists():
        save_encoder(model_type, Path(directory), **sizes, initializer_range=0.02)
    if _DEVICE.type == "cuda":
        torch.cuda.set_per_process_memory_fraction(min(1.0, _T4_BYTES / torch.cuda.mem_get_info()[1]))
    dtype = torch.float32 if model_type == "gemma3" else torch.float16 if _DEVICE.type == "cuda" else torch.bfloat16
    encoder = Pretrained(directory)
    with _force_gpu_code_paths():
        return {
            name: _measure_peak_bytes(encoder, adapter, dtype, batch_size, checkpointing) / 1e9
            for name, adapter in _ADAPTERS.items()
        }


def _measure_peak_bytes(
    encoder: Pretrained, adapter: Adapter, dtype: torch.dtype, batch_size: int, checkpointing: bool
) -> int:
    gc.collect()
    network = Network(encoder, adapter, Mean, 2, _TOKEN_COUNT, dtype, _DEVICE).move_to_device()
    if checkpointing:
        network.checkpoint_activations()
    optimizer = torch.optim.AdamW([weight for weight in network.parameters() if weight.requires_grad], fused=True)

    def run_step(batch_size: int, token_count: int) -> None:
        with network.autocast():
            loss = network(network.collator.collate([[5] * token_count] * batch_size).to(_DEVICE)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    run_step(1, 8)  # allocates the optimiser's state
    if _DEVICE.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        run_step(batch_size, _TOKEN_COUNT)
        return torch.cuda.max_memory_allocated()
    tracker = _MemoryTracker()
    tracker.track_external(*network.parameters(), optimizer)
    with tracker:
        run_step(batch_size, _TOKEN_COUNT)
    return tracker.get_tracker_snapshot("peak")[_DEVICE]["Total"]


class _MemoryTracker(MemTracker):
    def _track_module_params_and_buffers(self, module: Any, install_grad_hooks: bool = True) -> tuple[int, int]:
        return super()._track_module_params_and_buffers(module, False)  # its hooks fail on frozen weights


def count_operators(side: str, file: str, directory: str) -> dict[str, int]:
    """Return operators per step, from complete runs of 20 and 10 steps, so that the training loop is included."""
    encoder, counts = str(Path(directory, "narrow")), []
    for step_count in (10, 20):
        with _force_gpu_code_paths(), _OperatorCounter() as counter:
            if side == "baseline":
                stock_training.train(encoder, "lora", file, step_count)
            else:
                data = [f"data.train={file}", "data.val=none", "data.test=none", f"output_dir={directory}"]
                maryada.train([*data, f"encoder.name={encoder}", "head=cls", f"trainer.max_steps={step_count}"])
        counts.append(counter.counts)
    return {name: (counts[1][name] - counts[0][name]) / 10 for name in ("operators", "reads by the host")}


class _OperatorCounter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = operator.overloadpacket.__name__
        if name in ("_local_scalar_dense", "is_nonzero", "equal"):
            self.counts["reads by the host"] += args[0].device == _DEVICE
        elif not (operator.is_view or name == "_unsafe_view" or "empty" in name):  # these launch no kernel
            self.counts["operators"] += 1
        return operator(*args, **kwargs or {})


def _force_gpu_code_paths() -> ExitStack:
    stack = ExitStack()
    stack.enter_context(patch("maryada.models.kernels.dropout._is_on_cpu", lambda tensor: False))
    stack.enter_context(patch("maryada.models.kernels.matmul._CAN_PREPACK", False))
    return stack
