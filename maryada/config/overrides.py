"""Parsing command-line overrides with Hydra's grammar, and quoting the values that the grammar rejects."""

import re
from functools import cache
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

_SWEEP_ELEMENT = re.compile(r"[^,]+")
_CONTAINER_ELEMENT = re.compile(r"[^\[\]{},:]+")


@cache
def parse_override(override: str) -> Override:
    return OverridesParser.create().parse_override(override)


def get_override_key(override: str) -> str:
    """Return the dotted key or the group, without a leading `+` or `~`."""
    return parse_override(override).key_or_group


def get_override_value(override: str) -> str:
    """Return the value as it was typed."""
    return override.partition("=")[2]


def quote_value(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def normalise_override(override: str) -> str:
    """Expand a leading `~/`, and quote a value that Hydra cannot parse, such as `comments (1).csv` or Indic text.

    Commas still separate the elements of a sweep, a list or a mapping.
    """
    key, separator, value = override.partition("=")
    value = re.sub(r"^('?)~(?=/)", lambda match: f"{match[1]}{Path.home()}", value)
    if not _is_valid(f"key={value}"):
        pattern = _CONTAINER_ELEMENT if value[0] + value[-1] in ("[]", "{}") else _SWEEP_ELEMENT
        value = pattern.sub(lambda match: match[0] if _is_valid(f"key={match[0]}") else quote_value(match[0]), value)
    return key + separator + value


def _is_valid(override: str) -> bool:
    try:
        parse_override(override)
    except HydraException:
        return False
    return True
