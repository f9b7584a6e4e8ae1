"""Whether the backend is failing, when to ask it again, and what to log meanwhile."""

import logging
import threading
from time import monotonic

from prompeter.errors import DatabaseError, UnavailableError
from prompeter.storage import forks

FIRST_DELAY_SECONDS = 0.25
LONGEST_DELAY_SECONDS = 2.0
LONGEST_LOGIN_DELAY_SECONDS = 15.0
"""Refused logins fill the server's log, and may get the account locked."""
REMINDER_SECONDS = 60.0

logger = logging.getLogger("prompeter")


class Outage:
    """A circuit breaker. While the backend fails, one caller at a time may ask it, after a delay that doubles."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._error: DatabaseError | None = None
        self._delay = self._ask_at = self._since = 0.0
        self._logged_at: float | None = None
        self.after_fork()
        forks.reset_in_child(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    @property
    def is_on(self) -> bool:
        return self._error is not None

    def may_ask(self) -> bool:
        if self._error is None:
            return True
        with self._lock:
            if self._error is not None:
                if monotonic() < self._ask_at:
                    return False
                longest = LONGEST_LOGIN_DELAY_SECONDS if self._error.code == "login_refused" else LONGEST_DELAY_SECONDS
                self._delay = min(2 * self._delay, longest)
                self._ask_at = monotonic() + self._delay
            return True

    def failed(self, error: DatabaseError) -> None:
        with self._lock:
            if self._error is None:
                self._delay, self._since, self._logged_at = FIRST_DELAY_SECONDS, monotonic(), None
            self._error, self._ask_at = error, monotonic() + self._delay

    def ended(self) -> None:
        if self._error is not None:
            self._error = None
            logger.info("%s answers again.", self._label)

    def served_from_memory(self) -> None:
        """Log the first old answer of an outage, and then an error each minute."""
        with self._lock:
            error, now, is_first = self._error, monotonic(), self._logged_at is None
            if error is None or (self._logged_at is not None and now < self._logged_at + REMINDER_SECONDS):
                return
            self._logged_at = now
        if is_first:
            may_pass = isinstance(error, UnavailableError) and error.code != "login_refused"
            level = logging.WARNING if may_pass else logging.ERROR
            logger.log(level, "Serving the last known prompts until the database is back: %s", error)
        else:
            logger.error("Still serving the last known prompts after %d seconds: %s", now - self._since, error)
