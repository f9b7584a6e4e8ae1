"""Requests to a server, over connections that are kept open, and the errors that come of them."""

import json
import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ssl import SSLCertVerificationError, SSLContext, create_default_context
from typing import Any, TypeVar
from urllib.parse import unquote, urlencode, urlsplit

from prompeter import limits
from prompeter.errors import AccessError, DatabaseError, InvalidArgumentError, PrompeterError, UnavailableError
from prompeter.registry.http.wire import URL_LENGTH, Data, read_error, reader_of
from prompeter.storage import forks

T = TypeVar("T")

LOOKUP_SECONDS = 8
"""This is longer than the server waits for its database, so that the server's own error arrives."""
READ_SECONDS = 60
WRITE_SECONDS = 300
_KEPT_OPEN = 16


class Transport:
    """Safe across threads and forks. A redirect is never followed, so the token goes to this address alone."""

    def __init__(self, url: str, token: str | None) -> None:
        try:
            self._url = parts = urlsplit(url.strip())
            is_valid = parts.hostname and parts.port != 0 and re.fullmatch(r"[!-~]*", parts.netloc + parts.path)
        except ValueError:
            is_valid = False
        if not is_valid or "@" in parts.netloc or parts.query or parts.fragment:
            hint = "Write it as https://host or https://host/prefix, and give the token in $PROMPETER_TOKEN."
            raise DatabaseError("the server's URL cannot be read.", code="invalid_database_url", hint=hint)
        self.label = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self._base = f"{parts.path.rstrip('/')}/api/v1"
        self._headers = {"User-Agent": "prompeter"}
        if token := _checked_token(os.environ.get("PROMPETER_TOKEN", "") if token is None else token):
            self._headers["Authorization"] = f"Bearer {token}"
        self.after_fork()
        forks.reset_in_child(self)

    def after_fork(self) -> None:
        self._idle: list[HTTPConnection] = []

    def close(self) -> None:
        while connection := self._take():
            connection.close()

    def get(
        self,
        path: str,
        read: Callable[[Any], T],
        query: Mapping[str, Any] | None = None,
        *,
        etag: str | None = None,
        seconds: float = READ_SECONDS,
    ) -> T:
        """Return what `read` makes of the answer's JSON. It gets None if `etag` still holds."""
        if given := {name: value for name, value in (query or {}).items() if value is not None}:
            path = f"{path}?{urlencode(given, doseq=True)}"
        if len(path) > URL_LENGTH:
            message = f"this is more than the {URL_LENGTH:,} characters that a server takes in a URL."
            raise InvalidArgumentError(message, code="limit_exceeded")
        headers = self._headers | {"If-None-Match": etag} if etag else self._headers
        return self._read(read, *self._ask("GET", path, headers, None, seconds))

    def post(
        self, path: str, read: Callable[[Any], T], body: Any, *, changes: bool = True, seconds: float = READ_SECONDS
    ) -> T:
        """Send JSON. A request that `changes` something is sent once, on a connection of its own."""
        content, headers = json.dumps(body).encode(), self._headers | {"Content-Type": "application/json"}
        if len(content) > limits.REQUEST_SIZE:
            message = f"this is more than the {limits.REQUEST_SIZE // limits.MIB} MiB that a server takes at once."
            raise InvalidArgumentError(message, code="limit_exceeded", hint="Send it in several parts.")
        if not changes:
            return self._read(read, *self._ask("POST", path, headers, content, seconds))
        connection = self._connect()
        try:
            answer = self._exchange(connection, "POST", path, headers, content, WRITE_SECONDS)
        except (OSError, HTTPException) as error:
            raise self._unreachable(error, "The change may have been made; look before you repeat it.") from None
        return self._read(read, *answer)

    def pages(self, path: str, kind: Any, query: Data, cursor: str, limit: int | None) -> list[Any]:
        """Read up to `limit` records, or all. `cursor` is the parameter that takes a page's `next`."""
        found: list[Any] = []
        wanted = limits.VERSION if limit is None else limit
        while len(found) < wanted:
            query = query | {"limit": min(wanted - len(found), limits.PAGE_SIZE)}
            items, query[cursor] = self.get(
                path, lambda data: (list(map(reader_of(kind), data["items"])), data["next"]), query
            )
            found += items
            if query[cursor] is None:
                break
        return found

    def items(self, path: str, kind: Any, query: Data | None = None) -> list[Any]:
        """Read a list of records that has no pages."""
        return self.get(path, lambda data: list(map(reader_of(kind), data["items"])), query)

    def _ask(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None, seconds: float
    ) -> tuple[int, bytes]:
        """Send a request that is safe to repeat."""
        if idle := self._take():
            try:
                return self._exchange(idle, method, path, headers, body, seconds)
            except (OSError, HTTPException):  # The server or a router has dropped it, and likely the others too.
                self.close()
        try:
            return self._exchange(self._connect(), method, path, headers, body, seconds)
        except (OSError, HTTPException) as error:
            raise self._unreachable(error) from None

    def _take(self) -> HTTPConnection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> HTTPConnection:
        host = str(self._url.hostname)
        try:
            if self._url.scheme == "https":
                connection = _tls_connection(host, self._url.port or 443)
            else:
                connection = HTTPConnection(host, self._url.port or 80, LOOKUP_SECONDS)
            connection.connect()
        except (OSError, HTTPException, ValueError) as error:
            raise self._unreachable(error) from None
        return connection

    def _exchange(
        self,
        connection: HTTPConnection,
        method: str,
        path: str,
        headers: dict[str, str],
        body: bytes | None,
        seconds: float,
    ) -> tuple[int, bytes]:
        try:
            connection.sock.settimeout(seconds)
            connection.request(method, self._base + path, body, headers)
            response = connection.getresponse()
            content = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock and len(self._idle) < _KEPT_OPEN:
            self._idle.append(connection)
        else:
            connection.close()
        return response.status, content

    def _read(self, read: Callable[[Any], T], status: int, content: bytes) -> T:
        try:
            data: Any = None if status == 304 else json.loads(content)
            if status in (200, 304):
                return read(data)
            error = read_error(data)
            if status >= 500 and not isinstance(error, DatabaseError):  # The last answers are served for this too.
                error = UnavailableError(error.message, code=error.code)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            error = self._foreign_answer(status)
        raise error.prefixed(self.label) if isinstance(error, DatabaseError) and status >= 500 else error

    def _foreign_answer(self, status: int) -> PrompeterError:
        """Return the error for an answer that is not our server's, such as a proxy's own."""
        if status in (401, 403):
            return AccessError(f"{self.label} refused the request with HTTP {status}.", hint="Check its proxy.")
        hint = "Use the address that it redirects to." if 300 <= status < 400 else "Check the URL and the proxy."
        message = f"the answer (HTTP {status}) is not that of a Prompeter server."
        if status in (502, 503, 504):
            message, hint = f"its proxy cannot reach the server (HTTP {status}).", "Check that the server is running."
        error = UnavailableError(message, code="server_unavailable", hint=hint)
        return error if status >= 500 else error.prefixed(self.label)

    def _unreachable(self, error: Exception, hint: str = "Check the URL, and that the server is running.") -> Exception:
        reason = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        if isinstance(error, SSLCertVerificationError):
            hint = "If a private authority has signed its certificate, name that one's file in $SSL_CERT_FILE."
        code = "database_timeout" if isinstance(error, TimeoutError) else "database_unreachable"
        return UnavailableError(f"{self.label}: {reason.rstrip('.')}.", code=code, hint=hint)


def _checked_token(token: str) -> str:
    if not isinstance(token, str) or not re.fullmatch(r"[!-~]*", token := token.strip()):
        raise InvalidArgumentError("a token is one word of ASCII text.", code="invalid_token", hint="Copy it again.")
    return token


def _tls_connection(host: str, port: int) -> HTTPConnection:
    """Connect directly, or through the proxy that $HTTPS_PROXY names unless $NO_PROXY exempts the host."""
    from base64 import b64encode
    from urllib.request import getproxies, proxy_bypass

    context = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    if not (address := getproxies().get("https")) or proxy_bypass(host):
        return HTTPSConnection(host, port, timeout=LOOKUP_SECONDS, context=context)
    proxy = urlsplit(address if "://" in address else f"http://{address}")
    connection = HTTPSConnection(str(proxy.hostname), proxy.port or 80, timeout=LOOKUP_SECONDS, context=context)
    login = b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    connection.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else None)
    return connection


@cache
def _tls_context(*_trusted: str | None) -> SSLContext:
    """Loading the certificates takes long, so it is done once for each choice of them, which OpenSSL reads itself."""
    return create_default_context()
