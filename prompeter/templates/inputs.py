"""What a template may declare about its inputs."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from prompeter.errors import brief
from prompeter.render.inputs import Declaration
from prompeter.render.values import InputType, accepts, type_of
from prompeter.templates.model import Model, Text, plain_json


class Input(Model):
    """What a template declares about one input."""

    type: InputType | None = None
    default: Annotated[Any, BeforeValidator(lambda value: plain_json(value, 4))] = None
    description: Text = ""
    ignored: bool = False
    """Callers may still pass this input, and the template leaves it out on purpose. Only the gate reads this."""

    @classmethod
    def _expand(cls, data: Any) -> Any:
        # A null default is no default, and is not stored. It is kept among the fields set, so that `check` can warn.
        fields = super()._expand(data)
        return fields | {"default": data["default"]} if isinstance(data, Mapping) and "default" in data else fields

    @model_validator(mode="after")
    def _default_has_the_type(self) -> Self:
        if self.default is not None and not accepts(self.type, type_of(self.default)):
            raise ValueError(f"the default {brief(self.default)} is not of type {self.type}. Change one.")
        return self


def declarations(inputs: Mapping[str, Input]) -> dict[str, Declaration]:
    """Return the declarations in the form that the renderers take."""
    return {name: Declaration(each.type, each.default, each.description) for name, each in inputs.items()}
