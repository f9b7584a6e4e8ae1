"""What one render has used of its limits on loop steps, memory and time."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from sys import getrefcount, getsizeof
from time import monotonic, thread_time
from typing import Any, NoReturn, TypeVar

from prompeter.errors import RenderError
from prompeter.limits import MIB, Limits
from prompeter.render.stable_text import ordered

T = TypeVar("T")

SHORT = 4096
"""A text up to this length is quick to work on, and counts as memory only once a container holds it."""
ITEM = 32
"""The bytes that each member of a container counts as."""
INTEGER_BITS = 2**17
CONTAINERS = (list, tuple, dict, set, frozenset)

_STEPS_PER_CHECK = 2048
_SECONDS_PER_CHECK = 0.02
_PROFILER_SLOWDOWN = 20
_LOOSE_TEXTS = 500_000  # Short texts take many times their length in memory until they are joined.
_VIEWS: tuple[type, ...] = (type({}.items()), type({}.keys()), type({}.values()))
_UNITS = {
    "output": "of text",
    "memory": "of values in memory",
    "steps": "loop steps",
    "seconds": "seconds of processor time",
    "integer_bits": "bits in a number",
    "recursion": "nested calls or levels of a value",
}


def exceeded(limit: str, value: float, verb: str = "passes") -> RenderError:
    amount = f"{value:,}"
    if limit in ("output", "memory"):
        amount = f"{amount} {'characters' if limit == 'output' else 'bytes'}" if value % MIB else f"{value // MIB} MiB"
    message = f"the render {verb} the limit of {amount} {_UNITS[limit]}."
    return RenderError(message, code="limit_exceeded", details={"limit": limit, "value": value})


def stop(limit: str, value: float) -> NoReturn:
    raise exceeded(limit, value)


class Budget:
    """What one render has used. Values that few renders change are class attributes, so it is quick to create."""

    has_changed_inputs = False
    """Whether a value of the caller's may hold something that the template has put there."""
    filters: Any = None
    inputs: Any = None
    _steps_granted = _STEPS_PER_CHECK
    _deadline = 0.0
    _memory = 0
    _sweep_at = 0

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.free_steps = _STEPS_PER_CHECK if limits.steps > _STEPS_PER_CHECK else limits.steps
        """The loop steps until the next check. Compiled code takes those of a short list all at once."""
        self.has_large_text = False
        self.check_clock_at = 0.0
        self._tracked: dict[int, list[Any]] = {}

    def count_steps(self, items: Iterable[T], output: list[str]) -> Iterator[T]:
        """Yield the items of a loop, at one step each. `output` is the list of texts that the loop adds to."""
        for item in ordered(items):
            if not self.free_steps:
                self.free_steps = min(self.limits.steps - self._steps_granted, _STEPS_PER_CHECK)
                if self.free_steps <= 0:
                    raise exceeded("steps", self.limits.steps)
                self._steps_granted += self.free_steps
                self.check_clock()
                if len(output) > _LOOSE_TEXTS:
                    output[:] = ["".join(output)]
            self.free_steps -= 1
            yield item

    def check_clock(self) -> None:
        """Enforce the limit on processor time. That is slow to read, so the wall clock spaces the readings."""
        if (now := monotonic()) <= self.check_clock_at:
            return
        if self.check_clock_at:
            self._deadline = self._deadline or thread_time() + self.limits.seconds * _slowdown()
            if thread_time() > self._deadline:
                raise exceeded("seconds", self.limits.seconds)
        self.check_clock_at = now + _SECONDS_PER_CHECK

    def expect_time(self, nanoseconds: float) -> None:
        """Refuse an operation that cannot be interrupted, and whose time can grow with the square of its input."""
        if nanoseconds > self.limits.seconds * 1e9:
            raise exceeded("seconds", self.limits.seconds, "would pass")

    def expect_memory(self, size: int) -> None:
        """Refuse an operation whose result would not fit."""
        if self._memory + size > self._sweep_at and size > SHORT:
            self._sweep(size)

    def charge(self, value: T) -> T:
        """Count a value that the template has just built, for as long as anything refers to it."""
        if monotonic() > self.check_clock_at:
            self.check_clock()
        if isinstance(value, (str, bytes)):
            if len(value) > SHORT:
                self.has_large_text |= len(value) > MIB
                self.track(value, getsizeof(value))
        elif isinstance(value, CONTAINERS):
            self.track(value, ITEM * (4 + len(value)))
        elif isinstance(value, int):
            check_bits(value.bit_length())
        return value

    def charge_container(self, container: Any) -> Any:
        """Count a container whose members the template has just put in."""
        self.charge_members([*container, *container.values()] if type(container) is dict else container)
        self.track(container, ITEM * (4 + len(container)))
        return container

    def charge_members(self, members: Iterable[Any]) -> None:
        """Count the short texts and the long numbers that go into a container. `charge` counts all other values."""
        for member in members:
            if type(member) is int:
                if member.bit_length() > 512:
                    self.track(member, getsizeof(member))
            elif isinstance(member, (str, bytes)) and 2 * ITEM < len(member) <= 16 * SHORT:
                self.track(member, getsizeof(member))

    def is_input(self, value: Any) -> bool:
        """Whether the template built no part of a value. Pairs and dict views never count, as Jinja makes those."""
        if isinstance(value, tuple) and len(value) == 2:
            return False
        return not (self.has_changed_inputs or id(value) in self._tracked or type(value) in _VIEWS)

    def track(self, value: Any, size: int, *, grown: bool = False) -> None:
        """Count `size` bytes for a value: once, or each time that it has `grown` or shrunk."""
        if (entry := self._tracked.get(id(value))) is None:
            size = size if size > 0 else 0
            self._tracked[id(value)] = [value, size]
        elif grown:
            entry[1] += (size := max(size, -entry[1]))
        else:
            return
        self._memory += size
        if self._memory > self._sweep_at:
            self._sweep(0)

    def _sweep(self, needed: int) -> None:
        """Forget the values that only this budget refers to. The newest go first, as they may hold older ones."""
        for key in reversed(list(self._tracked)):
            if getrefcount(self._tracked[key][0]) <= 2:  # the entry's reference and the argument's
                self._memory -= self._tracked.pop(key)[1]
        if self._memory + needed > self.limits.memory:
            raise exceeded("memory", self.limits.memory)
        self._sweep_at = min(2 * self._memory + MIB, self.limits.memory)


CURRENT: ContextVar[Budget] = ContextVar("budget")
"""The running render's budget, for filters, tests and calls."""


def check_bits(bits: int) -> None:
    if bits > INTEGER_BITS:
        raise exceeded("integer_bits", INTEGER_BITS)


def _slowdown() -> int:
    """A profiler, a debugger or a coverage tool makes a sound template many times slower."""
    monitoring = getattr(sys, "monitoring", None)  # Python 3.12 and later
    watched = sys.getprofile() or sys.gettrace() or (monitoring and any(map(monitoring.get_tool, range(6))))
    return _PROFILER_SLOWDOWN if watched else 1
