"""What an unquoted value such as ``no`` or ``010`` means to the YAML library of each tool."""

import math
import re
from contextlib import suppress
from typing import Any

import yaml

from prompeter.files.entry import SourceFile
from prompeter.files.yaml_reader import Plain, resolve, scalar

_RESOLVER: Any = yaml.resolver.Resolver()
_CONSTRUCTOR: Any = yaml.constructor.SafeConstructor()
_DECIMAL = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_LONGEST_NUMBER = 100


class ForeignPlain(Plain):
    """An unquoted scalar in another tool's file. Where a text is wanted, it stays as it is written."""

    __slots__ = ()

    def value(self) -> Any:
        raise NotImplementedError


class PythonPlain(ForeignPlain):
    """YAML 1.1, as PyYAML reads it: ``no`` is false, ``010`` is 8, ``1:30`` is 90 and ``1e3`` is a text."""

    __slots__ = ()

    def value(self) -> Any:
        tag = _RESOLVER.resolve(yaml.ScalarNode, self, (True, False))
        return _CONSTRUCTOR.yaml_constructors[tag](_CONSTRUCTOR, yaml.ScalarNode(tag, str(self)))


class JavaScriptPlain(ForeignPlain):
    """YAML 1.2: ``no`` is a text, ``010`` is 10 and ``1e3`` is 1000."""

    __slots__ = ()

    def value(self) -> Any:
        if re.fullmatch(r"0x[0-9a-fA-F]+|0o[0-7]+", self):
            return int(self, 0)
        if not _DECIMAL.fullmatch(self):
            return scalar(self)
        if self.lstrip("+-").isdigit():
            return int(self)
        return int(number) if (number := float(self)).is_integer() and abs(number) < 2**53 else number


class GoPlain(ForeignPlain):
    """YAML 1.2, but for the integers of YAML 1.1: ``010`` is 8 and ``1_000`` is 1000."""

    __slots__ = ()

    def value(self) -> Any:
        is_integer = ":" not in self and type(number := PythonPlain(self).value()) is int
        return number if is_integer else JavaScriptPlain(self).value()


def typed(word: str) -> Any:
    """Give an unquoted scalar the type that its tool does. What JSON cannot hold, such as a date, becomes text."""
    if not isinstance(word, ForeignPlain):
        return scalar(word)
    with suppress(ValueError, LookupError):  # such as the 13th month
        value = word.value() if len(word) <= _LONGEST_NUMBER else word
        is_json = value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
        return value if is_json else str(value)
    return str(word)


def data_of(file: SourceFile, plain: type[Plain]) -> Any:
    """Return the content of a YAML or JSON file, with its unquoted scalars as those of one tool."""
    return file.data if file.suffix == ".json" else resolve(file.data, plain)
