"""Import bitsandbytes and peft without a network request.

On some CPUs, importing bitsandbytes downloads an unused kernel through the `kernels` package, and peft imports
bitsandbytes. Import their names from this module, which hides `kernels` first.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["BitsAndBytesConfig", "Linear4bit", "LoraConfig", "dequantize_4bit", "inject_adapter_in_model", "lora"]


@contextmanager
def _hide_module(name: str) -> Iterator[None]:
    module = sys.modules.get(name)
    sys.modules[name] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[name]
        if module:
            sys.modules[name] = module


logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
with _hide_module("kernels"):
    from bitsandbytes.functional import dequantize_4bit

from peft import LoraConfig, inject_adapter_in_model  # noqa: E402
from peft.tuners import lora  # noqa: E402
from peft.tuners.lora.bnb import Linear4bit  # noqa: E402
from transformers import BitsAndBytesConfig  # noqa: E402
