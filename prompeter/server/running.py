"""Runs the app on uvicorn."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import closing

import uvicorn

from prompeter.errors import InvalidArgumentError
from prompeter.server.service import Service
from prompeter.server.sessions import new_setup_link
from prompeter.server.settings import ALLOWED_HOSTS, PUBLIC_URL, Settings
from prompeter.storage.database import Database
from prompeter.storage.schema import is_older

SHUTDOWN_SECONDS = 30
_KEEP_ALIVE_SECONDS = 75  # Most proxies keep a connection for 60 seconds, and must be the ones to close it.

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"prompeter": {"level": "INFO"}},
}


def serve(
    db: str | None,
    host: str,
    port: int,
    workers: int,
    public_url: str | None,
    allowed_hosts: Sequence[str],
    tell: Callable[[str], object],
) -> None:
    """Serve until a signal says to stop, and then finish the requests that are under way."""
    settings = Settings.of(public_url, allowed_hosts)
    with closing(_listen(host, port)) as listener:
        with closing((service := Service(db, settings)).backend):
            if (before := _upgrade_a_file(service.backend.database)) and is_older(before):
                tell(f"Upgraded {service.backend.label} from schema {before}. Older releases no longer open it.")
            setup = new_setup_link(service.backend.database)
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        local = f"http://{shown}:{listener.getsockname()[1]}"
        address = f"{settings.origin}{settings.prefix}" if settings.origin else local
        tell(f"Serving {service.backend.label} at {address}" + f", from {local}" * (address != local))
        if setup:
            tell(f"To create the first admin, open this within an hour: {address}{setup}")
        # Each of several workers is a new process, which makes its own app from the environment.
        os.environ.update({"PROMPETER_DB": str(service.db), ALLOWED_HOSTS: ",".join([*settings.hosts, host])})
        os.environ.update({PUBLIC_URL: public_url} if public_url else {})
        uvicorn.run(
            "prompeter.server:create_app",
            factory=True,
            fd=listener.fileno(),
            workers=workers,
            log_config=_LOGGING,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )


def _upgrade_a_file(database: Database) -> str | None:
    """A SQLite file is upgraded by its first write, and signing in is one."""
    return database.upgrade() if database.dialect.is_file else None


def _listen(host: str, port: int) -> socket.socket:
    """Listen before anything is printed, so that whoever reads the address can connect at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        message = f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}."
        raise InvalidArgumentError(message, code="cannot_listen") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
