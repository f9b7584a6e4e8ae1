"""Webhooks, and the queue of their deliveries. Each is queued in the transaction of the change that it tells of."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from time import time_ns
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, false, func, select, update

from prompeter.storage.readers import Reader, Transaction, next_number
from prompeter.storage.records import timestamp
from prompeter.storage.team_records import Webhook, WebhookTopic
from prompeter.storage.team_tables import deliveries, webhook_secrets, webhooks
from prompeter.templates.document import canonical

Notice = tuple[str, dict[str, Any]]
"""The type of a message, such as ``release.created``, and its data. The type starts with the topic."""

_w, _d = webhooks.c, deliveries.c
_ENABLED: Any = select(_w.number, _w.topics).where(_w.disabled == false())
_IS_DUE = _d.webhook == _w.number, _d.due_at <= bindparam("now")
_WITH_WORK: Any = select(_w.number).where(select(_d.id).where(*_IS_DUE).exists())


class Delivery(NamedTuple):
    id: str
    attempts: int
    """How many have failed."""
    body: str
    url: str
    secret: str


def all_webhooks(reader: Reader) -> list[Webhook]:
    pending = select(func.count()).where(_d.webhook == _w.number).scalar_subquery()
    rows = reader.rows(select(_w.number, _w.host, _w.topics, _w.disabled, pending, _w.last_result).order_by(_w.number))
    return [Webhook(number, host, topics.splitlines(), *rest) for number, host, topics, *rest in rows]


def insert_webhook(transaction: Transaction, url: str, host: str, topics: Sequence[WebhookTopic], secret: str) -> int:
    number = next_number(transaction, webhooks)
    row = {"number": number, "host": host, "topics": "\n".join(topics), "last_result": "", "disabled": False}
    transaction.insert(webhooks, [row])
    transaction.insert(webhook_secrets, [{"number": number, "url": url, "secret": secret}])
    return number


def secret_of(reader: Reader, number: int) -> str | None:
    rows = reader.rows(select(webhook_secrets.c.secret).where(webhook_secrets.c.number == number))
    return rows[0][0] if rows else None


def delete_webhook(transaction: Transaction, number: int) -> None:
    for column in (_d.webhook, webhook_secrets.c.number, _w.number):
        transaction.run(delete(column.table).where(column == number))


def announce(transaction: Transaction, notices: Callable[[], Iterable[Notice]]) -> None:
    """Queue each notice for the webhooks that want its topic. Most registries have none, and make no notice."""
    if listening := transaction.rows(_ENABLED):
        for notice in notices():
            topic = notice[0].partition(".")[0]
            queue(transaction, [number for number, topics in listening if topic in topics.splitlines()], notice)


def queue(transaction: Transaction, numbers: Iterable[int], notice: Notice) -> None:
    now = timestamp()
    shared = {"attempts": 0, "due_at": now, "body": canonical({"type": notice[0], "timestamp": now, "data": notice[1]})}
    rows = [{"id": f"msg_{time_ns():x}{secrets.token_hex(8)}", "webhook": number, **shared} for number in numbers]
    transaction.insert(deliveries, rows)


def webhooks_with_work(reader: Reader) -> list[int]:
    return [number for (number,) in reader.rows(_WITH_WORK, {"now": timestamp()})]


def claim(transaction: Transaction, number: int, count: int, until: datetime) -> list[Delivery]:
    """Take a webhook's oldest due deliveries. No other server sends them before `until`."""
    statement = (
        select(_d.id, _d.attempts, _d.body, webhook_secrets.c.url, webhook_secrets.c.secret)
        .join_from(deliveries, webhook_secrets, webhook_secrets.c.number == _d.webhook)
        .where(_d.webhook == number, _d.due_at <= timestamp())
    )
    claimed = list(map(Delivery._make, transaction.rows(statement.order_by(_d.due_at, _d.id).limit(count))))
    transaction.run(update(deliveries).where(_d.id.in_([each.id for each in claimed])).values(due_at=timestamp(until)))
    return claimed


def postpone(transaction: Transaction, delivery: Delivery, until: datetime) -> None:
    statement = update(deliveries).where(_d.id == delivery.id)
    transaction.run(statement.values(due_at=timestamp(until), attempts=delivery.attempts))


def finish(transaction: Transaction, number: int, done: Sequence[Delivery], result: str) -> None:
    """Remove the deliveries that are done with, and note how the last try went."""
    transaction.run(delete(deliveries).where(_d.id.in_([each.id for each in done])))
    transaction.run(update(webhooks).where(_w.number == number).values(last_result=result))


def set_disabled(transaction: Transaction, number: int, disabled: bool) -> None:
    transaction.run(update(webhooks).where(_w.number == number).values(disabled=disabled))
    if disabled:
        transaction.run(delete(deliveries).where(_d.webhook == number))
