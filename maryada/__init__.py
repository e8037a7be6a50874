"""Detect abusive text in Hindi, Marathi, Tamil and Malayalam."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maryada.errors import MaryadaError
    from maryada.inference.classifier import Classifier
    from maryada.sweeps.launch import train

__all__ = ["Classifier", "MaryadaError", "train"]

# Imported on first use. Every submodule runs this file, so a declared lazy import, which is eager before Python 3.15,
# would be circular there.
_MODULE_BY_NAME = {
    "Classifier": "maryada.inference.classifier",
    "MaryadaError": "maryada.errors",
    "train": "maryada.sweeps.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'maryada' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)
