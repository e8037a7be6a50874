"""What the fork server of `jobs.py` imports once, so that no job has to."""

import sys
from importlib import import_module

from maryada.config.compose import Composer

sys.modules["kernels"] = None  # otherwise, on some CPUs, importing bitsandbytes contacts the hub
import_module("bitsandbytes")
del sys.modules["kernels"]

for name in ("callbacks", "cli.app", "datamodules", "lightning_modules", "stages.runner", "training.trainer"):
    import_module(f"maryada.{name}")
for name in (
    "peft.tuners.lora.bnb",
    "transformers.models.bert.modeling_bert",
    "transformers.models.auto.modeling_auto",
):
    import_module(name)
Composer().compose([])
