"""What an application chooses about all its renders."""

import logging
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from prompeter.errors import InvalidArgumentError, brief
from prompeter.limits import DEFAULT_LIMITS, Limits
from prompeter.render.values import Filters


class RenderOptions(NamedTuple):
    filters: Filters = MappingProxyType({})
    log_renders: bool = False
    limits: Limits = DEFAULT_LIMITS

    @classmethod
    def of(cls, filters: Filters | None, log_level: int | str | None, limits: Limits | None = None) -> "RenderOptions":
        if not isinstance(filters or {}, Mapping) or not all(map(callable, (filters or {}).values())):
            raise InvalidArgumentError("filters must map names to functions, as in filters={'shout': str.upper}.")
        level = logging.getLevelNamesMapping().get(log_level.upper()) if isinstance(log_level, str) else log_level
        if log_level is not None and not isinstance(level, int):
            raise InvalidArgumentError(f"unknown log_level {brief(log_level)}. Use 'DEBUG' to log rendered prompts.")
        log_renders = level is not None and logging.NOTSET < level <= logging.DEBUG
        return cls(dict(filters or {}), log_renders, DEFAULT_LIMITS if limits is None else _checked(limits))


def _checked(limits: Limits) -> Limits:
    if not isinstance(limits, Limits):
        raise InvalidArgumentError(f"limits must be a Limits, as in limits=Limits(steps=10_000), not {brief(limits)}.")
    for name, value in limits._asdict().items():
        kinds, kind = ((int, float), "number") if name == "seconds" else ((int,), "whole number")
        if type(value) not in kinds or not value > 0:
            raise InvalidArgumentError(f"the limit {name!r} must be a {kind} above zero, not {brief(value)}.")
    return limits
