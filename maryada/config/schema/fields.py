"""The base classes and the constrained types of the schema."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

PositiveInt = Annotated[int, Field(ge=1)]
NonNegativeInt = Annotated[int, Field(ge=0)]
PositiveFloat = Annotated[float, Field(gt=0)]
NonNegativeFloat = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
FractionBelowOne = Annotated[float, Field(ge=0, lt=1)]
OpenFraction = Annotated[float, Field(gt=0, lt=1)]
CountOrFraction = PositiveInt | Annotated[float, Field(gt=0, le=1)]  # scikit-learn reads 1 and 1.0 differently
Scalar = str | int | float | bool  # a label or a column, in whichever type Hydra parsed it as
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]


class Node(BaseModel):
    """A config node with a fixed set of keys. Each field's docstring is its entry on the reference page."""

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def to_dict(self) -> dict[str, Any]:
        """Return the keys that the config has, without the defaults of those that it omits."""
        return self.model_dump(exclude_unset=True)


class OpenNode(Node):
    """A config node that also accepts keys of the user's."""

    model_config = ConfigDict(extra="allow")


class Part(OpenNode):
    """A node that is instantiated: its other keys are the keyword arguments of `target`."""

    target: str = Field(default="", alias="_target_")
    """The import path of the class or function."""
