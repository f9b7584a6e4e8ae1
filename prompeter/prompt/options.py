"""What an application chooses about all its renders."""

import logging
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from prompeter.errors import InvalidArgumentError, brief
from prompeter.render.values import Filters


class RenderOptions(NamedTuple):
    filters: Filters = MappingProxyType({})
    log_renders: bool = False

    @classmethod
    def of(cls, filters: Filters | None, log_level: int | str | None) -> "RenderOptions":
        if not isinstance(filters or {}, Mapping) or not all(map(callable, (filters or {}).values())):
            raise InvalidArgumentError("filters must map names to functions, as in filters={'shout': str.upper}.")
        level = logging.getLevelNamesMapping().get(log_level.upper()) if isinstance(log_level, str) else log_level
        if log_level is not None and not isinstance(level, int):
            raise InvalidArgumentError(f"unknown log_level {brief(log_level)}. Use 'DEBUG' to log rendered prompts.")
        return cls(dict(filters or {}), level is not None and logging.NOTSET < level <= logging.DEBUG)
