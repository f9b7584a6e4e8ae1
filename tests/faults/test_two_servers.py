"""Two servers on one PostgreSQL under mixed load, while one is killed and the database restarts."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from prompeter import DatabaseError, Registry
from tests.helpers import STRESS, plain, sql
from tests.server.receiver import Receiver
from tests.servers import Postgres, wait_until
from tests.serving import ServeCommand

TEAM = [f"team/{letter}" for letter in "abcd"]
ROUNDS = 100 if STRESS else 6


def test_nothing_acknowledged_is_lost_no_release_is_half_and_every_webhook_arrives(monkeypatch):
    monkeypatch.setenv("PROMPETER_ALLOW_PRIVATE_WEBHOOKS", "1")
    published, released, sets, stop, words = [], [], [], threading.Event(), map(str, count())

    def write(registry):
        while not stop.is_set():
            try:
                prompts = registry.publish_many(dict.fromkeys(TEAM, plain(word := next(words))))
                published.extend((prompt.ref, word) for prompt in prompts)
                released.append(registry.set_label("live", *(prompt.ref for prompt in prompts)).number)
            except DatabaseError:
                time.sleep(0.05)

    def read(registry):
        while not stop.wait(0.01):
            with suppress(DatabaseError):
                sets.append([prompt.render() for prompt in registry.prompt_set("team", label="live").values()])

    def go_on():
        goal = len(released) + ROUNDS
        wait_until(lambda: len(released) >= goal, 120)

    with Postgres(durable=True) as postgres, Receiver() as receiver, Registry(db := postgres.new_database()) as direct:
        direct.set_label("live", *(prompt.ref for prompt in direct.publish_many(dict.fromkeys(TEAM, plain("first")))))
        _, secret = direct.admin.add_webhook(receiver.url)
        with (
            ServeCommand(db, log="a.log") as first,
            ServeCommand(db, log="b.log") as second,
            ThreadPoolExecutor(4) as pool,
        ):
            token = first.token("editor")
            load = [
                pool.submit(work, Registry(each.url, token=token)) for each in (first, second) for work in (write, read)
            ]
            try:
                go_on()
                first.process.kill()
                go_on()
                postgres.stop("immediate")
                seen = len(sets)
                wait_until(lambda: len(sets) > seen + 10)
                postgres.start()
                go_on()
            finally:
                stop.set()
            assert [work.result() for work in load] == [None] * 4
            if not STRESS:  # This spares the wait for the leases of the server that was killed.
                sql(db, "UPDATE prompeter_deliveries SET due_at = '2000'")
            wait_until(lambda: not direct.admin.webhooks()[0].pending, 90)
        assert [(ref, direct.get(ref).render()) for ref, _ in published] == published and direct.verify().ok
        assert [texts for texts in sets if texts != texts[:1] * len(TEAM)] == []
        told = [message["data"] for message in receiver.messages(secret)]
        numbers = {release.number for release in direct.releases()} - {1}
        assert set(released) <= numbers == {data["number"] for data in told if "number" in data}
        versions = {(record.name, record.version) for record in direct.search(all_versions=True) if record.version > 1}
        assert versions == {(each["name"], each["version"]) for data in told for each in data.get("versions", ())}
