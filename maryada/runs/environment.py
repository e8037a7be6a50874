"""The software versions, hardware and peak memory that a run records."""

import gc
import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

_PACKAGES = ("maryada", "torch", "transformers", "peft", "bitsandbytes", "pytorch-lightning", "scikit-learn", "numpy")


@cache
def get_library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def get_hardware() -> dict[str, Any]:
    processor = _search_proc_file("/proc/cpuinfo", r"model name\s*: (.*)") or platform.processor()
    return {"host": platform.node(), "system": platform.system(), "processor": processor, "cores": os.cpu_count()}


def free_memory() -> None:
    """Collect Lightning's reference cycles, which retain a network and its optimiser, and empty the CUDA cache."""
    if torch := sys.modules.get("torch"):
        gc.collect()
        torch.cuda.empty_cache()


def reset_peak_memory() -> None:
    """Reset the peak resident set size, because a sweep's jobs share one process."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def get_peak_memory_gb() -> float | None:
    """Return the peak resident set size since `reset_peak_memory`, or None outside Linux."""
    peak_kib = _search_proc_file("/proc/self/status", r"VmHWM:\s*(\d+)")
    return int(peak_kib) * 1024 / 1e9 if peak_kib else None


def _search_proc_file(path: str, pattern: str) -> str | None:
    match = re.search(pattern, Path(path).read_text()) if Path(path).exists() else None
    return match[1] if match else None
