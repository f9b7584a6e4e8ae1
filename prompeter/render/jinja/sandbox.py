"""What a template may reach of a value, and the objects that Jinja gives to a template."""

import re
from collections.abc import Callable
from numbers import Number
from pathlib import PurePath
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from jinja2 import StrictUndefined, UndefinedError
from jinja2.exceptions import SecurityError
from jinja2.sandbox import SandboxedEnvironment, SandboxedFormatter, is_internal_attribute
from jinja2.utils import missing
from markupsafe import EscapeFormatter, Markup
from pydantic import BaseModel

from prompeter.render.budget import CURRENT, ITEM
from prompeter.render.explanations import explain_absent
from prompeter.render.inputs import MissingInputError
from prompeter.render.jinja.printing import check_size, expect_text, printable
from prompeter.render.stable_text import refuse_addresses

_allowed: dict[type, set[str]] = {}
"""The attributes that were found safe, by the class of their owner."""


class Missing(StrictUndefined):
    """Fails wherever it is used, and tells a missing input from a missing key."""

    __slots__ = ()

    def __init__(self, hint: str | None = None, obj: Any = missing, name: Any = None, exc: Any = UndefinedError):
        if hint is None and obj is missing:
            exc = lambda _: MissingInputError(name)  # noqa: E731
        super().__init__(hint, obj, name, exc)

    @property
    def _undefined_message(self) -> str:
        if self._undefined_hint or self._undefined_obj is missing:
            return super()._undefined_message
        return explain_absent(self._undefined_obj, self._undefined_name)

    def __repr__(self) -> NoReturn:  # Jinja's would put "[Undefined]" into a prompt
        self._fail_with_undefined_error()


class Namespace(SimpleNamespace):
    """What ``namespace()`` returns."""

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<Namespace {vars(self)!r}>"


class Module(Namespace):
    """An imported template. It prints as its text, and its attributes are what it exports."""

    def __str__(self) -> str:
        return str(self._text)

    __html__, __repr__ = __str__, object.__repr__


def get_attribute(owner: Any, name: str) -> Any:
    """Return ``owner.name``: the attribute, or else the item."""
    try:
        value = getattr(owner, name)
    except AttributeError:
        try:
            return owner[name]
        except (TypeError, LookupError):
            return Missing(obj=owner, name=name)
    return value if name in _allowed.get(type(owner), ()) else _screened(owner, name, value)


def get_item(owner: Any, key: Any) -> Any:
    """Return ``owner[key]``: the item, or else the attribute."""
    try:
        return owner[key]
    except (TypeError, LookupError):
        value = getattr(owner, str(key), missing) if isinstance(key, str) else missing
    return Missing(obj=owner, name=key) if value is missing else _screened(owner, str(key), value)


def _screened(owner: Any, name: str, value: Any) -> Any:
    """Return an attribute's value if a template may have it."""
    cls = owner if isinstance(owner, type) else type(owner)
    if name in ("__name__", "__doc__"):
        allowed = True
    elif name.startswith("_") or issubclass(cls, ModuleType) or is_internal_attribute(owner, name):
        allowed = False
    elif issubclass(cls, PurePath):  # its name and parts, but nothing that touches the disk
        allowed = hasattr(PurePath, name)
    else:  # These two read files and pickles.
        allowed = not (issubclass(cls, BaseModel) and name in ("parse_file", "parse_raw"))
    if not allowed:
        return Missing(
            f"access to attribute {name!r} of {cls.__name__!r} object is unsafe.", owner, name, SecurityError
        )
    if isinstance(owner, str) and name in ("format", "format_map"):
        return formatter(owner, name)
    if cls is not owner:
        if len(_allowed) > 256 or len(_allowed.get(cls, ())) > 256:
            _allowed.clear()
        _allowed.setdefault(cls, set()).add(name)
    return value


class Sandbox(SandboxedEnvironment):
    """Makes Jinja's own code look up attributes and items by our rules."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        return get_attribute(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return get_item(obj, check_size(CURRENT.get(), argument))


class _Formatter(SandboxedFormatter):
    """`str.format` that checks the size of each field before it is padded."""

    length = 0

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        CURRENT.get().check_clock()
        return super().convert_field(printable(CURRENT.get(), value), conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        if isinstance(value, str | Number):  # in the format of a date, digits are text
            widths = sum(int(digits.lstrip("0")[:20] or 0) for digits in re.findall(r"\d+", format_spec))
            expect_text(CURRENT.get(), self.length + widths, format_spec)
        text = super().format_field(value, format_spec)
        self.length += len(text)
        expect_text(CURRENT.get(), self.length, text)
        return text


class _EscapingFormatter(_Formatter, EscapeFormatter):
    pass


def formatter(text: str, method: str) -> Callable[..., str]:
    """Return a stand-in for ``text.format`` or ``text.format_map``, which could read any attribute."""

    def format_text(args: tuple[Any, ...], kwargs: Any) -> str:
        CURRENT.get().expect_memory(4 * ITEM * sum(map(text.count, "{.[")))
        own = _EscapingFormatter(_SANDBOX, escape=text.escape) if isinstance(text, Markup) else _Formatter(_SANDBOX)
        refuse_addresses(result := own.vformat(text, args, kwargs), (args, kwargs))
        return CURRENT.get().charge(type(text)(result))

    if method == "format_map":
        return lambda mapping: format_text((), mapping)
    return lambda *args, **kwargs: format_text(args, kwargs)


_SANDBOX = Sandbox(undefined=Missing)
