"""Forms over nested data, such as a template or the inputs of a case.

The browser holds the data as one JSON text that it never reads, and a field for each value that the form shows. A
field's name is its kind and its path, such as `["text", "messages", 0, "content"]`. Only the fields that differ from
the data are written into it. So whatever the form does not show, or a field cannot hold exactly, stays as it was.
"""

import json
import re
from collections.abc import Callable
from copy import deepcopy
from hashlib import sha256
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from prompeter import errors, limits
from prompeter.errors import InvalidArgumentError, Problem, TemplateError
from prompeter.render.inputs import InputSpec
from prompeter.server.web.field_kinds import ABSENT, KINDS

Path = errors.Field

_MOST_FIELDS = 200


class Submitted(BaseModel):
    """All the controls of a form. Those that this model does not name are the fields."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str]

    base: str = ""
    """The data that the fields were made from."""
    view: Literal["form", "source"] = "form"
    action: str = ""
    """What a button such as "Move up" asks for."""
    name: str
    message: Annotated[str, Field(max_length=limits.MESSAGE_LENGTH)] = ""


class FormField(NamedTuple):
    name: str
    id: str
    text: str


class InputRow(NamedTuple):
    """One input of a prompt, as a form lists it."""

    name: str
    spec: InputSpec | None
    """None if the wording does not use the input."""
    blank: Any = ""
    """What a new value of it starts as."""


class Form:
    def __init__(self, data: dict[str, Any], view: str = "form") -> None:
        self.data, self.view = data, view
        self.mistyped: dict[Path, tuple[str, list[Problem]]] = {}
        """The text of each field that cannot be read, with what is wrong."""
        self.typed: dict[Path, str] = {}
        """The text of each field that was sent."""
        self.focus: Path | None = None
        """Where the last action has left the cursor."""

    @classmethod
    def of(cls, submitted: Submitted, stored: Callable[[], dict[str, Any]] = dict) -> Self:
        """Write the fields into the data, and do the action. `stored` gives the data if the browser has none."""
        try:
            before = json.loads(submitted.base) if submitted.base else stored()
            form = cls(dict(deepcopy(before)), submitted.view)
            for name, text in (submitted.model_extra or {}).items():
                if name.startswith("["):
                    kind, *path = json.loads(name)
                    form._take(kind, tuple(path), text, before)
            if submitted.action:
                form._act(*json.loads(submitted.action))
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InvalidArgumentError("this form is not one of this page's.", hint="Reload the page.") from None
        return form

    def _take(self, kind: str, path: Path, text: str, before: Any) -> None:
        self.typed[path] = text
        if _as_typed(text) != _as_typed(KINDS[kind].show(value_at(before, path))):
            try:
                self.put(path, KINDS[kind].read(text, self.get(*path)))
            except TemplateError as error:
                self.mistyped[path] = text, error.within(field=path).problems

    def _act(self, verb: str, path: Any = (), argument: Any = None) -> None:
        path = tuple(path)
        affected = path[:-1] if verb in ("move", "remove") and isinstance(path[-1], int) else path
        if blocking := [field for field in self.mistyped if field[: len(affected)] == affected]:
            self.focus = blocking[0]  # The action would shift or hide that field, and its text would be lost.
        elif verb == "view":
            self.view = "source" if argument == "source" else "form"
        elif verb == "append":
            present = self.get(*path)
            items = [{"type": "text", "text": present}] if isinstance(present, str) else self.items(*path)
            self.put(path, [*items, argument])
            self.focus = (*path, len(items))
        elif verb == "move":
            items = self.items(*affected)
            items.insert(position := min(max(path[-1] + argument, 0), len(items) - 1), items.pop(path[-1]))
            self.focus = (*affected, position)
        elif verb in ("put", "remove"):
            self.put(path, argument if verb == "put" else ABSENT)
            self.focus = path if verb == "put" else path[:-1]

    def get(self, *path: str | int) -> Any:
        return value_at(self.data, path)

    def has(self, *path: str | int) -> bool:
        return self.get(*path) is not ABSENT

    def items(self, *path: str | int) -> list[Any]:
        return value if isinstance(value := self.get(*path), list) else []

    def keys(self, *path: str | int) -> list[str]:
        return list(value) if isinstance(value := self.get(*path), dict) else []

    def put(self, path: Path, value: Any) -> None:
        if not path:
            self.data = dict(value.items())
        elif value is not ABSENT:
            owner: Any = self.data
            for key in path[:-1]:
                owner = owner[key] if isinstance(key, int) else owner.setdefault(key, {})
            owner[path[-1]] = value
        elif self.has(*path):
            del self.get(*path[:-1])[path[-1]]

    @property
    def problems(self) -> list[Problem]:
        return [problem for _, problems in self.mistyped.values() for problem in problems]

    @property
    def base(self) -> str:
        return json.dumps(self.data, ensure_ascii=False, separators=(",", ":"))

    def field(self, kind: str, *path: str | int) -> FormField:
        text = self.mistyped[path][0] if path in self.mistyped else KINDS[kind].show(self.get(*path))
        return FormField(json.dumps([kind, *path], ensure_ascii=False), element_id(path), text)

    def suits(self, kind: str, *path: str | int) -> bool:
        """Return whether a field of some kind can hold a value, so that editing one part of it changes no other."""
        value = self.get(*path)
        return value is ABSENT or KINDS[kind].read(_as_typed(KINDS[kind].show(value)), value) == value

    def widget(self, *path: str | int) -> str:
        """Return how a value of any type is edited: as a `list`, as a `mapping`, or in a field of some kind."""
        value = self.get(*path)
        if isinstance(value, dict | list) and value != {} and _size(value) <= _MOST_FIELDS:
            return "list" if isinstance(value, list) else "mapping"
        if isinstance(value, bool | str):
            return "text" if isinstance(value, str) else "boolean"
        return "optional" if value is ABSENT else "number" if isinstance(value, int | float) else "json"


def value_at(data: Any, path: Path) -> Any:
    for key in path:
        is_there = key in data if isinstance(data, dict) else isinstance(data, list) and key in range(len(data))
        if not is_there:
            return ABSENT
        data = data[key]
    return data


def element_id(path: Path) -> str:
    return f"f{sha256(json.dumps(list(path)).encode()).hexdigest()[:10]}"


def nearest_ids(path: Path) -> str:
    """List the ids of a path and of all above it. A problem is shown at the first that the form has."""
    return " ".join(element_id(path[:end]) for end in range(len(path), -1, -1))


def action(verb: str, path: Path = (), argument: Any = None) -> str:
    return json.dumps([verb, list(path), argument], ensure_ascii=False)


def _as_typed(text: str) -> str:
    """A browser gives every line end as a line feed."""
    return re.sub(r"\r\n?", "\n", text)


def _size(value: Any) -> int:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, members))
