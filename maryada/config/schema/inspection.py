"""Describing the schema's fields in words, for error messages and the reference page."""

from collections.abc import Sequence
from typing import Annotated, Any, get_args

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from maryada.config.schema.fields import Node

_NOUNS = {
    "integer": "an integer",
    "number": "a number",
    "string": "a string",
    "boolean": "true or false",
    "null": "null",
    "array": "a list",
    "object": "a mapping",
}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def get_fields(node_class: type[Node]) -> dict[str, FieldInfo]:
    """Return a node's fields by their config keys."""
    return {field.alias or name: field for name, field in node_class.model_fields.items()}


def get_node_class(annotation: Any) -> type[Node] | None:
    """Return the node class in an annotation such as `X`, `X | None` or `dict[str, X]`."""
    candidates = (annotation, *get_args(annotation))
    return next((value for value in candidates if isinstance(value, type) and issubclass(value, Node)), None)


def describe_allowed_values(field: FieldInfo) -> str:
    """Return a phrase such as 'a number ≥ 0 and ≤ 1, or null'."""
    annotation: Any = Annotated[field.annotation, None, *field.metadata]
    phrases = _list_alternatives(TypeAdapter(annotation).json_schema())
    if "a string" in phrases and "a number" in phrases:  # a label or a column, which Hydra may parse as any scalar
        phrases = [phrase for phrase in phrases if phrase not in ("an integer", "true or false")]
    *others, last = phrases
    comma = "," * (len(others) > 1 or " and " in phrases[0])
    return f"{', '.join(others)}{comma} or {last}" if others else last


def _list_alternatives(schema: dict[str, Any]) -> Sequence[str]:
    if "anyOf" in schema:
        return [phrase for option in schema["anyOf"] for phrase in _list_alternatives(option)]
    if "enum" in schema or "const" in schema:
        return [str(value) for value in schema.get("enum") or [schema["const"]]]
    bounds = " and ".join(f"{sign} {schema[key]:g}" for key, sign in _BOUNDS.items() if key in schema)
    return [f"{_NOUNS[schema.get('type', 'object')]} {bounds}".strip()]
