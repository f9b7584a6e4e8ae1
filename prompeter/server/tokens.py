"""Which user a token stands for. All tokens are read anew every second, so a request costs no query."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from time import monotonic

from prompeter.errors import AccessError, DatabaseError, UnavailableError
from prompeter.registry.cached_reads import WAIT_SECONDS
from prompeter.storage import users
from prompeter.storage.readers import OrEmpty, Reader
from prompeter.storage.team_records import User

FRESH_SECONDS = 3
"""How long a revoked token may go on working."""
OUTAGE_SECONDS = 3600
"""How long after the last look at the database a token still gets the answers that the server remembers."""


class Tokens:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._holders: dict[str, User] = {}
        self._read_at = -float("inf")
        self.is_failing = False
        self._threads = ThreadPoolExecutor(4, "prompeter-tokens")

    @property
    def is_fresh(self) -> bool:
        return monotonic() - self._read_at < FRESH_SECONDS

    def refresh(self) -> None:
        started = monotonic()
        try:
            # A registry that is yet to be created has no tokens. One that vanishes is being restored.
            found = users.holders(self._reader if self._holders else OrEmpty(self._reader), "token")
        except DatabaseError:
            self.is_failing = True
            raise
        self._holders, self._read_at, self.is_failing = found, started, False

    def expire(self) -> None:
        """Ask the database until the next refresh, since this process has just changed users or tokens."""
        self._read_at = min(self._read_at, monotonic() - FRESH_SECONDS)

    async def user_of(self, token: str, *, only_reads: bool) -> User:
        digest = users.digest_of_secret(token)
        known = self._holders.get(digest)
        if known and self.is_fresh:
            return known
        # The last that was heard of this token will do for reading, if the database cannot say more.
        last = known if only_reads and monotonic() - self._read_at < OUTAGE_SECONDS else None
        if last and self.is_failing:
            return last
        lookup = asyncio.wrap_future(self._threads.submit(users.holder, self._reader, "token", digest))
        try:
            user = await asyncio.wait_for(lookup, WAIT_SECONDS if last else 3 * FRESH_SECONDS)
        except (DatabaseError, TimeoutError) as error:
            if getattr(error, "code", None) == "registry_not_found" and not self._holders:
                raise not_signed_in("this token is not valid.") from None
            if last is None:
                raise UnavailableError("the server cannot reach its database.", hint="Try again shortly.") from None
            self.is_failing = True
            return last
        if user is None:
            self._holders.pop(digest, None)
            raise not_signed_in("this token is not valid.")
        return user


def not_signed_in(message: str) -> AccessError:
    hint = "Send a token that an admin has created. The library and the command line read it from $PROMPETER_TOKEN."
    return AccessError(message, code="not_signed_in", hint=hint)
