"""Generating `docs/reference.md` from the schema. `make docs` runs this module."""

import json
from collections.abc import Iterator
from typing import get_origin

from pydantic.fields import FieldInfo

from maryada.config.schema import Config
from maryada.config.schema.fields import Node
from maryada.config.schema.inspection import describe_allowed_values, get_fields, get_node_class

_INTRODUCTION = """\
# Config reference

This page lists every key, and is generated from `maryada/config/schema/` by `make docs`. A value outside its allowed
range is refused before any model loads. Where a description starts with the name of a [choice](configuration.md), the
key exists only with that choice. A key that `maryada train --cfg job` does not print needs a `+`, as in
`+trainer.profiler=simple`.

A group that builds an object also has `_target_`, the import path of its class or function. It passes any further key
to that target as a keyword argument, as in `+model.estimator.tol=1e-3`.
"""
_HEADER = "| Key | Type | Default | Description |\n|---|---|---|---|\n"


def list_keys(node_class: type[Node] = Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield each dotted key with its field. A node that has a docstring is one key, and is not expanded."""
    for key, field in get_fields(node_class).items():
        if (child_class := get_node_class(field.annotation)) and not field.description:
            yield from list_keys(child_class, f"{prefix}{key}.{'NAME.' * (get_origin(field.annotation) is dict)}")
        elif key != "_target_":
            yield prefix + key, field


def render_reference() -> str:
    sections: dict[str, str] = {}
    for key, field in list_keys():
        title = f"`{key.partition('.')[0]}`" if "." in key else "Top level"
        row = f"| `{key}` | {describe_allowed_values(field)} | {_format_default(field)} | {field.description} |\n"
        sections[title] = sections.get(title, _HEADER) + row
    return _INTRODUCTION + "".join(f"\n## {title}\n\n{table}" for title, table in sections.items())


def _format_default(field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    if field.is_required() or isinstance(default, Node):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


if __name__ == "__main__":
    print(render_reference(), end="")
