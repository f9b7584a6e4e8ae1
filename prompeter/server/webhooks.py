"""Sends the queued deliveries, signed as Standard Webhooks. Any number of servers may share the queue."""

import hmac
import logging
import socket
import ssl
import threading
from base64 import b64decode, b64encode
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection, HTTPException
from time import monotonic, time

from prompeter.errors import DatabaseError, InvalidArgumentError
from prompeter.registry.webhook_addresses import addresses_of, checked_url, private_addresses_allowed
from prompeter.storage import webhooks
from prompeter.storage.database import Database
from prompeter.storage.webhooks import Delivery

RETRY_SECONDS = (5, 10, 30, 120, 600, 1800, 3600, 2 * 3600, 5 * 3600, 8 * 3600, 8 * 3600)
"""The delay after each failure. Together they are about a day."""
TIMEOUT_SECONDS = 10
LEASE_SECONDS = 15
"""How long other servers keep off a delivery that one is sending. This delays it if that one is killed."""
_BATCH = 50
_GONE = 410

logger = logging.getLogger("prompeter.server")


class Dispatcher:
    """Each webhook with work gets a thread, so a slow receiver holds up no other."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._senders: dict[int, threading.Thread] = {}
        self._is_stopping = False

    def dispatch(self) -> None:
        self._is_stopping = False
        for number in webhooks.webhooks_with_work(self._database.lookups):
            if number not in self._senders or not self._senders[number].is_alive():
                sender = threading.Thread(target=self._drain, args=(number,), name="prompeter-webhook", daemon=True)
                sender.start()
                self._senders[number] = sender

    def wait(self) -> None:
        """Let the deliveries that are under way end, and start no more."""
        self._is_stopping = True
        for sender in list(self._senders.values()):
            sender.join(LEASE_SECONDS)

    def _drain(self, number: int) -> None:
        with suppress(DatabaseError):  # What could not be marked as sent is sent again, under the same id.
            while not self._is_stopping and self._send_batch(number):
                pass

    def _send_batch(self, number: int) -> bool:
        """Send deliveries until one fails or the lease runs short. Return whether to go on."""
        with self._database.writing() as transaction:
            waiting = webhooks.claim(transaction, number, _BATCH, _in(LEASE_SECONDS))
        last_start = monotonic() + LEASE_SECONDS - TIMEOUT_SECONDS - 2
        done: list[Delivery] = []
        failed, status, result = None, 0, ""
        while waiting and not failed and (not done or (monotonic() < last_start and not self._is_stopping)):
            status, result = _send(delivery := waiting.pop(0))
            if 200 <= status < 300:
                done.append(delivery)
            elif status != _GONE and delivery.attempts < len(RETRY_SECONDS):
                failed = delivery
            else:
                logger.error("Webhook %d: gave up on the delivery %s: %s.", number, delivery.id, result)
                done.append(delivery)
                break
        if not result:
            return False
        with self._database.writing() as transaction:
            if webhooks.secret_of(transaction, number) != delivery.secret:
                return False  # It was removed meanwhile, and a new webhook may have its number.
            webhooks.finish(transaction, number, done, result)
            if failed:
                logger.warning("Webhook %d: the delivery %s will be tried again: %s.", number, failed.id, result)
                again = _in(RETRY_SECONDS[failed.attempts])
                webhooks.postpone(transaction, failed._replace(attempts=failed.attempts + 1), again)
            for delivery in waiting:
                webhooks.postpone(transaction, delivery, _in(RETRY_SECONDS[0] if failed else 0))
            if status == _GONE:
                webhooks.set_disabled(transaction, number, True)
        return not failed


def _in(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)


def signature_headers(delivery: Delivery, now: int) -> dict[str, str]:
    key = b64decode(delivery.secret.removeprefix("whsec_"))
    signature = b64encode(hmac.digest(key, f"{delivery.id}.{now}.{delivery.body}".encode(), "sha256")).decode()
    return {"webhook-id": delivery.id, "webhook-timestamp": str(now), "webhook-signature": f"v1,{signature}"}


def _send(delivery: Delivery) -> tuple[int, str]:
    """Return the status of the answer, or 0 if there is none, and what to tell an admin. No redirect is followed."""
    try:
        return (status := _post(delivery)), f"HTTP {status}"
    except InvalidArgumentError as error:
        return 0, f"refused: {error.message.rstrip('.')}"
    except (OSError, HTTPException) as error:
        return 0, f"no answer: {getattr(error, 'strerror', None) or type(error).__name__}"


def _post(delivery: Delivery) -> int:
    allow_private, deadline = private_addresses_allowed(), monotonic() + TIMEOUT_SECONDS
    url = checked_url(delivery.url, allow_private=allow_private)
    host, port = str(url.hostname), url.port or (443 if url.scheme == "https" else 80)
    headers = {"Host": url.netloc, "Content-Type": "application/json", "User-Agent": "prompeter"}
    with closing(HTTPConnection(host, port)) as connection:
        connection.sock = _connect(addresses_of(host, port, allow_private=allow_private), port)
        # A timeout holds for each read alone, so a receiver that trickles its answer is cut off from outside.
        with connection.sock.dup() as handle:
            (alarm := threading.Timer(deadline - monotonic(), _cut, [handle])).start()
            try:
                if url.scheme == "https":
                    connection.sock = ssl.create_default_context().wrap_socket(connection.sock, server_hostname=host)
                target = (url.path or "/") + (f"?{url.query}" if url.query else "")
                connection.request(
                    "POST", target, delivery.body.encode(), headers | signature_headers(delivery, int(time()))
                )
                return connection.getresponse().status
            finally:
                alarm.cancel()


def _connect(addresses: list[str], port: int) -> socket.socket:
    *others, last = addresses[:4]
    for address in others:
        with suppress(OSError):
            connection = socket.create_connection((address, port), TIMEOUT_SECONDS / 5)
            connection.settimeout(TIMEOUT_SECONDS)
            return connection
    return socket.create_connection((last, port), TIMEOUT_SECONDS)


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
