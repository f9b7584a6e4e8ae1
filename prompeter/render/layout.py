"""The fill-in code of section templates and of the syntaxes that are not Jinja.

A layout is a list of literals with gaps, made once. A render copies the list, fills the gaps and
joins it, so a value is inserted exactly once and is never searched for variables.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from prompeter import limits
from prompeter.errors import RenderError
from prompeter.render.inputs import Declared, MissingInputError
from prompeter.render.items import item_metadata, item_text
from prompeter.render.values import Values, printed


class Layout:
    __slots__ = ("_open", "_size", "declared", "holes", "item_holes", "marks", "messages", "parts", "places", "slots")

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.parts: list[str] = []
        self.holes: list[tuple[int, str]] = []
        """A position in the parts, and the variable that goes there."""
        self.item_holes: list[tuple[int, str, int]] = []
        """The same, and the item in whose frame it stands."""
        self.slots: list[tuple[int, int]] = []
        """A position, and the item whose text goes there."""
        self.places: list[str] = []
        """Per item: what an error calls it."""
        self.marks: list[tuple[slice, Callable[[str], str]]] = []
        self.messages: list[tuple[str, slice]] = []
        self._open = False  # whether the last part is a literal that the next may be joined to
        self._size = 0

    def fill(self, values: Values, items: Sequence[Any] = ()) -> list[str]:
        """Return the parts with every gap filled. This runs on each request: measure any change."""
        out = self.parts.copy()
        for at, name in self.holes:
            value = values.get(name)
            out[at] = value if type(value) is str else self._variable(name, value, None)
        if items:
            for at, index in self.slots:
                item = items[index]
                if type(item) is dict:
                    item = item.get("text")
                out[at] = item if type(item) is str else item_text(items[index], self.places[index])
            for at, name, index in self.item_holes:
                if name in values:
                    value = values[name]
                else:
                    try:
                        value = items[index]["metadata"][name]
                    except (LookupError, TypeError):
                        value = None
                out[at] = value if type(value) is str else self._variable(name, value, items[index])
            if self.marks:
                for span, markup in self.marks:
                    out[span] = [markup("".join(out[span]))] + [""] * (span.stop - span.start - 1)
        return out

    def _variable(self, name: str, value: Any, item: Any) -> str:
        """Print `value`; without one, fall back on the item's metadata and then on the default."""
        if value is None:
            metadata = item_metadata(item)
            if name in metadata:
                value = f"{{{name}:<None>}}" if metadata[name] is None else metadata[name]
            elif (value := self.declared.defaults.get(name)) is None:
                raise MissingInputError(name)
        return printed(value, name)

    def missing(self, values: Values, items: Sequence[Any] = ()) -> dict[str, str]:
        """Return every variable that `fill` would lack, with the first item that lacks it."""

        def lacks(name: str, metadata: Mapping[str, Any]) -> bool:
            return values.get(name) is None and name not in metadata and name not in self.declared.defaults

        found = {name: "" for _, name in self.holes if lacks(name, {})}
        for _, name, index in self.item_holes:
            if lacks(name, item_metadata(items[index])):
                found.setdefault(name, f"pass it, or put it in the metadata of {self.places[index]}")
        return found

    def literal(self, text: str) -> None:
        if not text:
            return
        self.grow(len(text))
        if self._open:
            self.parts[-1] += text
        else:
            self.parts.append(text)
            self._open = True

    def hole(self, name: str, item: int | None = None) -> None:
        """Leave a gap for a variable, which the metadata of `item` may fill."""
        if name in self.declared.defaults:
            self.grow(len(printed(self.declared.defaults[name], name)))
        if item is None:
            self.holes.append((self._gap(), name))
        else:
            self.item_holes.append((self._gap(), name, item))

    def slot(self, place: str) -> None:
        """Leave a gap for the text of the next item."""
        self.slots.append((self._gap(), len(self.slots)))
        self.places.append(place)

    @contextmanager
    def marked(self, markup: Callable[[str], str] | None) -> Iterator[None]:
        """Pass all that is laid out within through `markup`."""
        start = self._cut() if markup else 0
        yield
        if markup:
            self.marks.append((slice(start, self._cut()), markup))

    @contextmanager
    def message(self, role: str) -> Iterator[None]:
        """Make a message of all that is laid out within, if that is anything."""
        start = self._cut()
        yield
        if self._cut() > start:
            self.messages.append((role, slice(start, self._cut())))

    def _cut(self) -> int:
        self._open = False
        return len(self.parts)

    def _gap(self) -> int:
        self.grow(32)
        self.parts.append("")
        return self._cut() - 1

    def grow(self, size: int) -> None:
        # A small template can repeat a long snippet for each of many stored examples.
        self._size += size
        if self._size > limits.RENDER_SIZE:
            raise RenderError(f"{limits.RENDER_TOO_LARGE}.")
