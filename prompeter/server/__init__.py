"""The HTTP server. Its packages come with the extra `server`, and are imported only when an app is made."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from prompeter.storage.urls import Address


def create_app(
    db: "Address" = None, *, public_url: str | None = None, allowed_hosts: tuple[str, ...] = ()
) -> "FastAPI":
    """Return the ASGI app for a database, which is named as for `Registry`.

    `public_url` is the address that people use, by default $PROMPETER_PUBLIC_URL. `allowed_hosts` are further names
    under which the server is reached, by default those in $PROMPETER_ALLOWED_HOSTS.
    """
    from prompeter.server.app import build_app
    from prompeter.server.service import Service
    from prompeter.server.settings import Settings

    return build_app(Service(db, Settings.of(public_url, allowed_hosts)))
