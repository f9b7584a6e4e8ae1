"""Downloads every version of every prompt from a Langfuse server. It sends nothing but GET requests."""

import json
import os
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from prompeter import limits
from prompeter.errors import AccessError, DatabaseError, InvalidArgumentError, PrompeterError

TIMEOUT = 30
_KEYS = ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")
_PAGE_SIZE = 100
_CONNECTIONS = 4
_TRIES = 5
_LONGEST_WAIT = 60
_TRY_AGAIN = (429, 502, 503, 504)


class _NoRedirects(HTTPRedirectHandler):
    """A redirect could take the keys to another host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class LangfuseClient:
    def __init__(self, url: str) -> None:
        self.url = _checked(url)
        if not all(keys := [os.environ.get(name, "").strip() for name in _KEYS]):
            hint = f"Set {' and '.join(_KEYS)} to the keys of the project."
            raise InvalidArgumentError("Langfuse's keys are not set.", code="credentials_missing", hint=hint)
        self._authorization = f"Basic {b64encode(os.fsencode(':'.join(keys))).decode()}"
        self._opener = build_opener(_NoRedirects)

    def download(self) -> list[Any]:
        """Return each version as the server has it, with the prompts that it includes not yet filled in."""
        wanted = [(name, number) for name, numbers in self._listing().items() for number in numbers]
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            return list(pool.map(lambda version: self._version(*version), wanted))

    def _listing(self) -> dict[str, list[int]]:
        listed: dict[str, list[int]] = {}
        for page in count(1):
            reply, before = self._get("", page=page, limit=_PAGE_SIZE), len(listed)
            try:
                listed |= {str(row["name"]): sorted(set(map(int, row["versions"]))) for row in reply["data"]}
                is_last = page >= reply["meta"]["totalPages"]
            except (LookupError, TypeError, ValueError, OverflowError):
                raise self._unreadable("its reply is not Langfuse's list of prompts") from None
            if is_last:
                break
            if len(listed) == before:
                raise self._unreadable(f"page {page} of its list brings no further prompt")
        return listed

    def _version(self, name: str, number: int) -> Any:
        reply = self._get(f"/{quote(name, safe='', errors='replace')}", version=number, resolve="false")
        if not isinstance(reply, dict) or (reply.get("name"), reply.get("version")) != (name, number):
            raise self._unreadable(f"its reply is not version {number} of {name!r}")
        return reply

    def _get(self, path: str, **query: object) -> Any:
        route = f"/api/public/v2/prompts{path}?{urlencode(query)}"
        request = Request(self.url + route, headers={"Authorization": self._authorization, "User-Agent": "prompeter"})
        tries = 0
        while True:
            try:
                with self._opener.open(request, timeout=TIMEOUT) as response:
                    return json.loads(response.read(limits.FILE_SIZE))
            except HTTPError as error:
                error.close()
                if error.code not in _TRY_AGAIN or (tries := tries + 1) == _TRIES:
                    raise self._refused(error.code, route) from None
                asked = error.headers.get("Retry-After", "")
                time.sleep(min(int(asked[:9]) if asked.isdecimal() else 2**tries, _LONGEST_WAIT))
            except OSError as error:
                raise self._unreadable(str(getattr(error, "reason", error))) from None
            except (HTTPException, ValueError, RecursionError):
                raise self._unreadable("its reply is not JSON, or is cut short") from None

    def _refused(self, status: int, route: str) -> PrompeterError:
        """Return the error for a status. The body of the reply is left out, since it could repeat the keys."""
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            hint = f"Check {' and '.join(_KEYS)}, and that the project is on this host."
            return AccessError(f"Langfuse at {self.url} refuses the keys ({status}).", hint=hint)
        if status < HTTPStatus.BAD_REQUEST:
            return self._unreadable(f"it redirects ({status}), and the keys are sent only to the address that you give")
        return self._unreadable(f"it answers {status} to {route}")

    def _unreadable(self, reason: str) -> DatabaseError:
        return DatabaseError(
            f"cannot read Langfuse at {self.url}: {reason}. Nothing was imported.",
            code="source_unreadable",
            hint="Check the address, which is the one that Langfuse's SDK is given, and try again.",
        )


def _checked(url: str) -> str:
    """Return a server's address. A wrong one is not shown, since it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.netloc or parts.query or parts.fragment or " " in url.strip():
        raise InvalidArgumentError(
            "the address of Langfuse starts with http:// or https://, and holds no keys and no query.",
            hint=f"The keys go into {' and '.join(_KEYS)}.",
        )
    return parts.geturl().rstrip("/")
