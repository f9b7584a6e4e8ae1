"""Where a webhook may lead. Without this, an admin could make the server call the private network around it."""

import os
import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from prompeter.errors import InvalidArgumentError

ALLOW_PRIVATE = "PROMPETER_ALLOW_PRIVATE_WEBHOOKS"

_URL_LENGTH = 2000
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def private_addresses_allowed() -> bool:
    return os.environ.get(ALLOW_PRIVATE, "").lower() in ("1", "true", "yes")


def checked_url(url: str, *, allow_private: bool) -> SplitResult:
    """Check a webhook's URL as far as is possible without looking its host up. No message repeats it."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(rf"[!-~]{{1,{_URL_LENGTH}}}", url) or re.search("[@%]", parts.netloc):
        message = "a webhook's URL is http:// or https:// and a host, in ASCII, with no space, user or password."
        raise InvalidArgumentError(message, code="invalid_webhook_url")
    host = str(parts.hostname).rstrip(".")
    if not allow_private:
        if host == "localhost" or host.endswith(".localhost"):
            raise _private(host)
        with suppress(socket.gaierror):  # This reads every spelling of an address, such as 0x7f.1, and no name.
            addresses_of(host, 80, allow_private=False, flags=socket.AI_NUMERICHOST)
    return parts


def addresses_of(host: str, port: int, *, allow_private: bool, flags: int = 0) -> list[str]:
    """Look a host up. Connect to one of the results, and not to the name, whose answer could change meanwhile."""
    found = [str(address[0]) for *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)]
    if not allow_private and not all(_is_public(ip_address(address)) for address in found):
        raise _private(host)
    return found


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return _is_public(inner) if inner else address.is_global and address in _GLOBAL_UNICAST


def _private(host: str) -> InvalidArgumentError:
    hint = f"To allow it, the operator sets {ALLOW_PRIVATE}=1 for the server."
    return InvalidArgumentError(f"{host} is a private address.", code="private_address", hint=hint)
