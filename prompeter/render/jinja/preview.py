"""Stand-ins that let a Jinja template render without inputs."""

from collections.abc import Iterator
from typing import Any


class Placeholder(str):
    """Prints as ``{name}``, has every key, and is a list of two."""

    __slots__ = ()

    def __new__(cls, path: str) -> "Placeholder":
        return super().__new__(cls, f"{{{path}}}")

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in ("alters_data", "unsafe_callable", "jinja_pass_arg"):
            return super().__getattribute__(name)
        return _Member(self, name)

    def __getitem__(self, key: Any) -> "Placeholder":
        return _Member(self, key) if type(key) is str else self

    def __iter__(self) -> Iterator["Placeholder"]:
        return (Placeholder(f"{_path(self)}[{index}]") for index in range(2))

    def __contains__(self, key: object) -> bool:
        return True

    def _yes(self, other: object) -> bool:
        return True

    def _same(self, other: object) -> Any:
        return self

    __lt__ = __le__ = __gt__ = __ge__ = _yes
    __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __floordiv__ = __round__ = _same


class _Member(Placeholder):
    """A key, or a method that leaves its owner as it is."""

    _owner: Placeholder

    def __new__(cls, owner: Placeholder, name: str) -> "_Member":
        member = str.__new__(cls, f"{{{_path(owner)}.{name}}}")
        member._owner = owner
        return member

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if str.endswith(self, ".get}") and args:
            return self._owner[args[0]]
        return [self._owner] if str.endswith(self, (".split}", ".splitlines}")) else self._owner


def _path(placeholder: Placeholder) -> str:
    return str.__getitem__(placeholder, slice(1, -1))
