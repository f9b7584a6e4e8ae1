"""What a lock file needs of a registry."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from prompeter.errors import NotFoundError
from prompeter.prompt.prompt import Prompt


class Source(Protocol):
    """A renamed prompt is found by its old name, and comes back under the new one."""

    def resolve(self, refs: Iterable[str]) -> Sequence[Prompt | NotFoundError]: ...

    def history(self, name: str) -> Sequence[Any]: ...

    def search(self, *, label: str) -> Sequence[Any]: ...

    def cases(self, name: str) -> Sequence[Any]: ...
