"""Configure glibc's allocator to reuse freed memory in the next training step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's keys
_MAX_HEAP_ALLOCATION_BYTES = 32 << 20  # the maximum of glibc's dynamic threshold; it trims at twice this


@contextmanager
def retain_heap() -> Iterator[None]:
    """Disable heap trimming in the block. Page faults on each step's gradients take a fifth of a CPU step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, _MAX_HEAP_ALLOCATION_BYTES)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, 2 * _MAX_HEAP_ALLOCATION_BYTES)
