"""The fill-in code of section templates and of the syntaxes that are not Jinja.

A layout is a list of literals with gaps, made once. A render copies the list, fills the gaps and
joins it, so a value is inserted exactly once and is never searched for variables.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from prompeter import limits
from prompeter.errors import RenderError
from prompeter.templates.inputs import Declared, MissingInputError
from prompeter.templates.items import item_metadata, item_text
from prompeter.templates.values import Values, printed

Hole = tuple[int, str]
"""A position in the list, and the variable that goes there."""


class Layout:
    __slots__ = ("_open", "_size", "declared", "holes", "marks", "messages", "parts", "places", "slots")

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.parts: list[str] = []
        self.holes: list[Hole] = []
        self.slots: list[tuple[int, list[Hole]]] = []
        """Per item: where its text goes, and the holes that its metadata may fill."""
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
            index = 0
            for at, holes in self.slots:
                item = items[index]
                text = item.get("text") if type(item) is dict else item
                out[at] = text if type(text) is str else item_text(item, self.places[index])
                for at, name in holes:
                    if name in values:
                        value = values[name]
                    else:
                        try:
                            value = item["metadata"][name]
                        except (LookupError, TypeError):
                            value = None
                    out[at] = value if type(value) is str else self._variable(name, value, item)
                index += 1  # noqa: SIM113 - enumerate costs a tenth of a small render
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
        for (_, holes), place, item in zip(self.slots, self.places, items, strict=True):
            for _, name in holes:
                if lacks(name, item_metadata(item)):
                    found.setdefault(name, f"pass it, or put it in the metadata of {place}")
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

    def hole(self, name: str, holes: list[Hole] | None = None) -> None:
        """Leave a gap for a variable, and record it in an item's `holes` if given."""
        if name in self.declared.defaults:
            self.grow(len(printed(self.declared.defaults[name], name)))
        (self.holes if holes is None else holes).append((self._gap(), name))

    def slot(self, place: str, holes: list[Hole]) -> None:
        """Leave a gap for the text of the next item."""
        self.slots.append((self._gap(), holes))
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
