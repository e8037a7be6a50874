"""Create a model's parts from their settings. A saved model runs third-party code only with `trust_code`."""

import inspect
import sys
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from maryada.components import COMPONENTS, PREFIX
from maryada.errors import MaryadaError
from maryada.migration import to_stable_targets

_BUILT_IN_PARTS = {PREFIX + name for name in COMPONENTS if name.endswith(("_encoder", "_adapter", "_head"))}


def bind_model_part(settings: Mapping[str, Any], trust_code: bool) -> partial[Any]:
    """Return the part's `_target_` with its settings bound. Nested settings stay plain data."""
    target = to_stable_targets(settings)["_target_"]
    is_built_in = target in _BUILT_IN_PARTS
    if not trust_code and (not is_built_in or settings.get("trust_remote_code")):
        code = f"the code of {settings.get('name')}" if is_built_in else target
        raise MaryadaError(
            f"This model runs {code}, which is not part of Maryada. If you trust it, add --trust-code, "
            "or trust_code=True in Python and among overrides."
        )
    module_name, _, name = target.rpartition(".")
    if not is_built_in and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        part_class = getattr(import_module(module_name), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise MaryadaError(f"Cannot import {target}: {error}. Is its directory on PYTHONPATH?") from error
    arguments = {key: value for key, value in settings.items() if key != "_target_"}
    return require_known_keywords(partial(part_class, **arguments), target)


def require_known_keywords(bound: partial[Any], target: str) -> partial[Any]:
    """Return `bound`, or raise if it has a keyword that its function does not accept."""
    try:
        inspect.signature(bound.func).bind_partial(**bound.keywords)
    except TypeError as error:
        raise MaryadaError(f"{target} {error}.") from error
    return bound
