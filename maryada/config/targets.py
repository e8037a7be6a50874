"""Building what a config's `_target_`s name."""

import inspect
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS, instantiate

from maryada.components import get_component_name
from maryada.config.schema.fields import Node
from maryada.errors import MaryadaError
from maryada.models.factory import require_known_keywords

_STOCK_TARGET = re.compile(
    r"sklearn\.(svm|linear_model|ensemble)\.[A-Z]\w+|torch\.optim\.[A-Z]\w+|torch\.nn\.[A-Z]\w*Loss"
    r"|pytorch_lightning\.callbacks\.(LearningRateMonitor|TQDMProgressBar)"
)


def bind_target(node: Node | Mapping[str, Any], **context: Any) -> partial[Any]:
    """Return the node's `_target_`, bound to the node's settings and to each item of `context` that it accepts."""
    values = node.to_dict() if isinstance(node, Node) else dict(node)
    if "_target_" not in values:
        raise MaryadaError(f"The settings {values} have no _target_: this config does not have their component.")
    try:
        # No whitelist could admit a user's own targets. A stored config passes `require_trusted_targets` first.
        bound: partial[Any] = instantiate(
            escape_interpolations(values),
            _partial_=True,
            _convert_="all",
            _execution_whitelist_=UNSAFE_DISABLE_EXECUTION_CHECKS,
        )
    except InstantiationException as error:
        raise MaryadaError(f"Cannot load {values['_target_']}: {error.__cause__ or error}") from error
    parameters = inspect.signature(bound.func).parameters
    # In place, because a second partial around Hydra's would hide the target.
    bound.keywords.update({key: value for key, value in context.items() if key in parameters})
    return require_known_keywords(bound, values["_target_"])


def escape_interpolations(value: Any) -> Any:
    """Escape `${` in resolved values, so that OmegaConf does not resolve them a second time."""
    if isinstance(value, Mapping):
        return {key: escape_interpolations(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape_interpolations(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def require_trusted_targets(value: Any, origin: object) -> None:
    """Refuse a stored config that would run code other than Maryada's, or a stock estimator, optimiser or loss."""
    if isinstance(value, Mapping):
        target = str(value.get("_target_", ""))
        untrusted = target and not get_component_name(target) and not _STOCK_TARGET.fullmatch(target)
        if untrusted or value.get("trust_remote_code"):
            code = target if untrusted else f"the code of {value.get('name')}"
            raise MaryadaError(
                f"{origin} runs {code}, which is not part of Maryada. If you trust it, add --trust-code."
            )
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ():
        require_trusted_targets(item, origin)
