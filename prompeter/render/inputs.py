"""Inputs: what a template declares about them, and what it turns out to need."""

from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple

from prompeter.errors import RenderError, nearest
from prompeter.render.values import InputType, Values, accepts, type_of


class Declaration(NamedTuple):
    """What a template declares about one input."""

    type: InputType | None = None
    default: Any = None
    description: str = ""


class InputSpec(NamedTuple):
    """What a prompt needs of one input."""

    name: str
    required: bool
    """Whether a call without it can fail."""
    conditional: bool = False
    """Whether a required input is read only in some branch or loop, or may come from metadata."""
    type: InputType | None = None
    default: Any = None
    description: str = ""
    keys: tuple[str, ...] = ()
    """What the value must hold, such as ``[].metadata.url`` or ``.email``; ``[]`` is each item."""


class Declared:
    """A template's declarations, with those that it inherits, ready for use in a render."""

    __slots__ = ("defaults", "inputs", "types")

    def __init__(self, own: Mapping[str, Declaration], inherited: Iterable["Declared"] = ()) -> None:
        self.inputs = dict(own)
        for other in inherited:
            for name, theirs in other.inputs.items():
                ours = self.inputs.get(name)
                self.inputs[name] = theirs if ours is None else _merged(ours, theirs)
        self.defaults = {name: i.default for name, i in self.inputs.items() if i.default is not None}
        self.types = {name: i.type for name, i in self.inputs.items() if i.type}

    def spec(
        self,
        name: str,
        *,
        required: bool = True,
        conditional: bool = False,
        implied: InputType | None = None,
        keys: Iterable[str] = (),
    ) -> InputSpec:
        """Combine the way an input is used with what is declared about it."""
        required = required and name not in self.defaults
        return InputSpec(
            name,
            required,
            required and conditional,
            self.types.get(name, implied),
            self.defaults.get(name),
            self.inputs[name].description if name in self.inputs else "",
            tuple(keys),
        )

    def check_types(self, values: Values, used: Callable[[], Container[str]], *, none_is_a_value: bool = False) -> None:
        """Refuse a value of the wrong type. `used` is called only then, since finding the inputs is slow."""
        for name, declared in self.types.items():
            value = values.get(name)
            passed = value is not None or (none_is_a_value and name in values)
            if passed and not accepts(declared, type_of(value)) and name in used():
                actual = "None" if value is None else type(value).__name__
                raise RenderError(
                    f"input {name!r} must be of type {declared}, not {actual}.",
                    code="input_type",
                    details={"input": name, "type": declared},
                )


def _merged(ours: Declaration, theirs: Declaration) -> Declaration:
    default = theirs.default if ours.default is None else ours.default
    kind = ours.type or theirs.type
    if default is not None and not accepts(kind, type_of(default)):
        return ours
    return Declaration(type=kind, default=default, description=ours.description or theirs.description)


class MissingInputError(RenderError):
    """Raised at the first missing input; the renderer then works out all of them."""

    def __init__(self, name: str) -> None:
        super().__init__(f"missing input {name!r}.", code="missing_input", details={"inputs": [name]})
        self.name = name


def missing_inputs(missing: Mapping[str, str], values: Values, known: Iterable[str]) -> RenderError:
    """Name each missing input, with a remark on where it is needed and any near miss in `values`."""
    unused = values.keys() - set(known)
    described = []
    for name, remark in missing.items():
        remarks = [remark] if remark else []
        if name in values:
            remarks.append("None counts as not passed")
        elif misspelt := nearest(name, unused):
            remarks.append(f"you passed {misspelt!r}")
        described.append(f"{name!r} ({'; '.join(remarks)})" if remarks else repr(name))
    return RenderError(
        f"missing input{'s' * (len(missing) > 1)} {', '.join(described)}.",
        code="missing_input",
        details={"inputs": list(missing)},
    )
