"""Detect a GPU that is present but that torch cannot use."""

import os
import re
import subprocess
import warnings

import torch

_NVIDIA_SMI_TIMEOUT_SECONDS = 10
_DRIVER_ERROR = re.compile(r"too old|unknown error|Error 80\d")  # 80x: the driver and its libraries do not match


def find_gpu_error() -> str | None:
    """Return why torch cannot use this machine's GPU, or None if it can, there is none, or it is hidden."""
    if not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        return None
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return None
    for message in (str(warning.message) for warning in caught_warnings):
        if message.startswith("CUDA initialization") and "stub library" not in message:
            return message.partition(" (Triggered internally")[0]
    # torch warns once in a process, but raises the same error at each initialisation.
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        if _DRIVER_ERROR.search(str(error)) or torch.cuda.device_count() or _has_nvidia_gpu():
            return str(error)
    return None


def find_kernel_error(device: torch.device) -> str | None:
    """Return the error of running one kernel on `device`. torch reports a GPU that it has no code for as available."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def _has_nvidia_gpu() -> bool:
    """Query nvidia-smi, because a build of torch without CUDA reports no devices."""
    try:
        result = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=_NVIDIA_SMI_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return result.stdout.startswith(b"GPU ")
