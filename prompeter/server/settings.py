"""Under which addresses the server is reached."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from prompeter.errors import InvalidArgumentError, brief
from prompeter.templates.model import split_commas

PUBLIC_URL = "PROMPETER_PUBLIC_URL"
ALLOWED_HOSTS = "PROMPETER_ALLOWED_HOSTS"

_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?", re.ASCII)
# A hostile page can make a name of its own lead to this server, but neither an address nor a name without a dot.
_NOT_A_PUBLIC_NAME = re.compile(r"[^.]+|\[.*|\d+(\.\d+){3}|.*\.localhost")


class Settings(NamedTuple):
    origin: str | None = None
    """The scheme and host of the public URL."""
    prefix: str = ""
    """Its path."""
    hosts: frozenset[str] = frozenset()

    @classmethod
    def of(cls, public_url: str | None, allowed_hosts: Iterable[str]) -> "Settings":
        hosts = {host.lower() for host in allowed_hosts or split_commas(os.environ.get(ALLOWED_HOSTS, ""))}
        if not (url := public_url or os.environ.get(PUBLIC_URL)):
            return cls(hosts=frozenset(hosts))
        if not re.fullmatch(rf"https?://{_HOST.pattern}(/[\w.~-]+)*/?", url, re.ASCII):
            raise InvalidArgumentError(f"a public URL is https://host or https://host/prefix, not {brief(url)}.")
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.lower()}"
        return cls(origin, parts.path.rstrip("/"), frozenset({*hosts, str(parts.hostname)}))

    def allows(self, host_header: str) -> bool:
        if not (found := _HOST.fullmatch(host_header.lower())):
            return False
        return found[1] in self.hosts or found[0] in self.hosts or bool(_NOT_A_PUBLIC_NAME.fullmatch(found[1]))
