"""What one render may still spend: loop steps, memory and processor time."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from itertools import islice
from sys import getrefcount, getsizeof
from time import monotonic, thread_time
from typing import Any, TypeVar

from prompeter import limits
from prompeter.errors import RenderError

T = TypeVar("T")

INTEGER_BITS = 16_384  # more than Python will print
STRIDE = 64  # divides the limit on steps, so that the first step past it is looked at
_REVIEW_SECONDS = 0.02
_BATCH = 4096
_LARGE = 4096


class Budget:
    __slots__ = ("_cpu_limit", "large", "memory", "review_at", "steps", "text")

    def __init__(self) -> None:
        self.steps = 0
        self.memory = limits.RENDER_MEMORY
        self.text = limits.RENDER_SIZE
        self.review_at = monotonic() + _REVIEW_SECONDS
        self._cpu_limit = 0.0
        self.large: dict[int, tuple[Any, int]] = {}
        """The large values that were charged for, with their sizes, by id."""

    def turned(self) -> None:
        """Called every `STRIDE` steps; whatever is slow within a step looks at the clock itself."""
        if self.steps > limits.RENDER_STEPS or monotonic() > self.review_at:
            self.review()

    def review(self) -> None:
        """Stop the render if anything has run out."""
        if self.steps > limits.RENDER_STEPS:
            raise RenderError(f"the render passes the limit of {limits.RENDER_STEPS:,} loop steps")
        # A text that grows in a loop leaves old copies behind. Two references are the entry's and the call's.
        for key in [key for key, entry in self.large.items() if getrefcount(entry[0]) <= 2]:
            self.memory += self.large.pop(key)[1]
        if self.memory < 0:
            raise RenderError(
                f"the render passes the limit of {limits.RENDER_MEMORY // limits.MIB} MiB of values in memory"
            )
        # The wall clock is cheap and only says when to look. Processor time decides, so that
        # a busy machine or a slow filter that waits does not fail a sound template.
        self._cpu_limit = self._cpu_limit or thread_time() + limits.RENDER_SECONDS
        if thread_time() > self._cpu_limit:
            raise RenderError(f"the render passes the limit of {limits.RENDER_SECONDS} seconds of processor time")
        self.review_at = monotonic() + _REVIEW_SECONDS


CURRENT: ContextVar[Any] = ContextVar("budget", default=None)
current = CURRENT.get


def within_budget(function: Callable[..., T], *args: Any) -> T:
    """Call `function` under one budget, which all the renders within it share."""
    if current() is not None:
        return function(*args)
    token = CURRENT.set(Budget())
    try:
        return function(*args)
    finally:
        CURRENT.reset(token)


def step(size: int) -> bool:
    """Charge one turn of a loop that adds `size` bytes to a buffer. `compiler` inlines the case of none."""
    budget = current()
    budget.steps += 1
    budget.memory -= size
    if budget.steps % STRIDE == 1:
        budget.turned()
    return True


def spend(size: int) -> None:
    budget = current()
    budget.memory -= size
    if budget.memory < 0 or monotonic() > budget.review_at:
        budget.review()


def charge_value(value: T) -> T:
    """Charge for a value that the template has just built."""
    if isinstance(value, int):
        check_bits(value.bit_length())
    size = getsizeof(value) + (32 * len(value) if isinstance(value, list) else 0)
    if size > _LARGE:
        large = current().large
        size = 0 if id(value) in large else large.setdefault(id(value), (value, size))[1]
    spend(size)
    return value


def check_size(size: int) -> int:
    """Refuse, before it starts, an operation that would build or work through `size` characters."""
    if size > limits.RENDER_SIZE:
        raise RenderError(limits.RENDER_TOO_LARGE)
    return size


def check_bits(bits: int) -> None:
    if bits > INTEGER_BITS:
        raise RenderError(f"a number passes the limit of {INTEGER_BITS:,} bits")


def joined(parts: Iterable[str], room: int = limits.RENDER_SIZE) -> str:
    """Join output a batch at a time, so that too much is noticed before it is all there."""
    remaining, batches = iter(parts), []
    while True:
        batch = list(islice(remaining, _BATCH))
        room -= sum(map(len, batch))
        if room < 0:
            raise RenderError(limits.RENDER_TOO_LARGE)
        batches.append("".join(batch))
        if len(batch) < _BATCH:
            return "".join(batches)


def emit(parts: Iterable[str]) -> str:
    """Join a render's final output. The messages of a chat share the limit."""
    budget = current()
    text = joined(parts, budget.text)
    budget.text -= len(text)
    return text
