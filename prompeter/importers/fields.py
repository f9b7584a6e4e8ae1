"""Reads the fields of another tool's file, and knows which of them were never read."""

from collections.abc import Iterator
from typing import Any

from prompeter.errors import Field, Problem, TemplateError, brief
from prompeter.files.yaml_reader import as_written, resolve, text_or_nothing
from prompeter.importers.scalars import typed


class Fields:
    """A mapping whose values are checked as they are taken. A field that is empty counts as absent."""

    def __init__(self, value: Any, path: Field = ()) -> None:
        self.path = path
        if not is_empty(value) and not isinstance(value, dict):
            raise self.error(f"must be a mapping, not {brief(value)}.")
        self._values: dict[str, Any] = {} if is_empty(value) else {k: v for k, v in value.items() if not is_empty(v)}
        if pasted := next((key for key in self._values if ":\xa0" in key), None):
            raise self.error("a no-break space follows the colon. Replace it with a plain one.", pasted)
        self._untaken = dict.fromkeys(self._values)
        self._sections: list[Fields] = []

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        """Yield the keys that are yet to be taken."""
        return iter(list(self._untaken))

    def error(self, message: str, *keys: str | int) -> TemplateError:
        return TemplateError(Problem(message, (*self.path, *keys)))

    def peek(self, key: str) -> Any:
        return self._values.get(key)

    def raw(self, key: str) -> Any:
        """Take a value whose unquoted scalars have no type yet."""
        self._untaken.pop(key, None)
        return self._values.get(key)

    def data(self, key: str) -> Any:
        return resolve(self.raw(key), typed)

    def text(self, key: str) -> str:
        if isinstance(value := self.raw(key), dict | list | bool):
            raise self.error(f"must be text, not {brief(value)}.", key)
        return "" if value is None else str(value)

    def section(self, key: str) -> "Fields":
        return self.adopt(self.raw(key), key)

    def sections(self, key: str) -> list["Fields"]:
        """Take a list of mappings."""
        return [self.adopt(item, key, index) for index, item in enumerate(self.items(key))]

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.raw(key) or [], list):
            raise self.error(f"must be a list, not {brief(value)}.", key)
        return value

    def adopt(self, value: Any, *keys: str | int) -> "Fields":
        """Return the fields of a mapping that lies below this one."""
        self._sections.append(section := Fields(value, (*self.path, *keys)))
        return section

    def rest(self) -> dict[str, Any]:
        """Take all that is left, as free-form data."""
        return {key: resolve(self.raw(key), as_written) for key in self}

    def unread(self) -> Iterator[str]:
        """Yield the path of each field, here or below, that holds something and was not taken."""
        for key in self._untaken:
            if self._values[key] not in ("", [], {}):
                yield ".".join(map(str, (*self.path, key)))
        for section in self._sections:
            yield from section.unread()


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str) and resolve(value, text_or_nothing) is None)
