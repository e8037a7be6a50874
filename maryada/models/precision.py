"""Select the device and the numeric precision."""

import logging

import torch

from maryada.errors import MaryadaError
from maryada.models.devices import find_gpu_error, find_kernel_error

log = logging.getLogger(__name__)

DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}
_OVERFLOW_IN_FP16 = {"gemma3", "gemma3_text"}


def choose_device(accelerator: str = "auto", index: int = 0) -> torch.device:
    """Return the device. With 'auto', an unusable GPU logs a warning and selects the CPU."""
    if accelerator == "cpu":
        return torch.device("cpu")
    gpu_error = find_gpu_error()
    if accelerator == "auto" and not torch.cuda.is_available():
        if gpu_error:
            log.warning("Using the CPU, because torch cannot use the GPU: %s", gpu_error)
        return torch.device("cpu")
    _raise_gpu_error(gpu_error)
    if index >= torch.cuda.device_count():
        raise MaryadaError(
            f"These settings need {index + 1} CUDA device(s), and torch detects {torch.cuda.device_count()}. "
            "Use trainer=auto, or trainer.accelerator=cpu."
        )
    return torch.device("cuda", index)


def choose_training_device(accelerator: str) -> torch.device:
    """Return the device, or raise if the GPU is unusable: the job would reserve it while training on the CPU."""
    if accelerator != "cpu":
        _raise_gpu_error(find_gpu_error())
    device = choose_device(accelerator)
    if device.type == "cuda":
        _raise_gpu_error(find_kernel_error(device))
    return device


def _raise_gpu_error(gpu_error: str | None) -> None:
    if gpu_error:
        raise MaryadaError(
            f"A GPU is present, but torch {torch.__version__} cannot use it: {gpu_error.rstrip('. ')}. Install a build "
            "of torch that supports this GPU and driver. To use the CPU, set trainer.accelerator=cpu or "
            'CUDA_VISIBLE_DEVICES="".'
        )


def has_bf16(device: torch.device) -> bool:
    """Return whether `device` supports bf16 in hardware. A T4 emulates it, which is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_tile"))


def choose_precision(requested: str, device: torch.device, model_type: str) -> str:
    """Return a key of `DTYPES`. 'auto' selects bf16 where it is native, fp16 on other GPUs, and otherwise fp32."""
    overflows_in_fp16 = model_type in _OVERFLOW_IN_FP16
    if requested == "auto":
        if has_bf16(device):
            return "bf16-mixed"
        return "16-mixed" if device.type == "cuda" and not overflows_in_fp16 else "32-true"
    if requested == "16-mixed" and overflows_in_fp16:
        raise MaryadaError(f"A {model_type} encoder overflows in fp16. Use trainer.precision=auto.")
    if requested == "bf16-mixed" and device.type == "cuda" and not has_bf16(device):
        raise MaryadaError("trainer.precision=bf16-mixed is only emulated on this GPU. Use trainer.precision=auto.")
    return requested


def get_compute_dtype(device: torch.device, default: torch.dtype) -> torch.dtype:
    """Return the autocast dtype of `device`, or `default` outside autocast."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else default
