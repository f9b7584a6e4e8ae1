"""How long to wait for a server that has gone silent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUICK_SECONDS = 5
"""For connecting and for looking up a row."""
SLOW_SECONDS = 40
"""For searches and transactions; longer than a writer waits for its turn."""

PATIENCE: ContextVar[float] = ContextVar("patience", default=QUICK_SECONDS)


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    token = PATIENCE.set(seconds)
    try:
        yield
    finally:
        PATIENCE.reset(token)
