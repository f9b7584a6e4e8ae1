"""A pydantic model whose validator is built on first use, which keeps the start of a process short."""

import os
from threading import RLock
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

_lock = RLock()
_built: set[type] = set()

if hasattr(os, "register_at_fork"):  # A child must not inherit a model that is half built.
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class LazyModel(BaseModel):
    """Before pydantic 2.14, a thread can use a deferred model while another is building it. These take turns."""

    model_config = ConfigDict(defer_build=True)

    if not TYPE_CHECKING:  # Type checkers keep pydantic's own signatures.

        def __new__(cls, /, *args: Any, **fields: Any) -> Any:
            if fields:  # pydantic makes nested models without arguments, and does not need them built
                _build(cls)
            return super().__new__(cls)

        @classmethod
        def model_validate(cls, *args: Any, **options: Any) -> Any:
            _build(cls)
            return super().model_validate(*args, **options)

        # A nested model is built by its first dump. Meanwhile another thread would get the serializer of its
        # parent class, and with that a dump that lacks fields.
        def model_dump(self, **options: Any) -> Any:
            _build(type(self))
            return super().model_dump(**options)

        def model_dump_json(self, **options: Any) -> Any:
            _build(type(self))
            return super().model_dump_json(**options)

        @classmethod
        def model_rebuild(cls, **options: Any) -> bool | None:
            with _lock:
                return super().model_rebuild(**options)


def _build(model: type[LazyModel]) -> None:
    if model not in _built:
        model.model_rebuild()
        _built.add(model)
