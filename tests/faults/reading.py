"""Releases and reads of the folder `f`, for the tests of outages and of the cache."""

from prompeter import Registry
from tests.helpers import plain


def release(db, word):
    with Registry(db) as writer:
        writer.set_label("production", *(p.ref for p in writer.publish_many({"f/a": plain(word), "f/b": plain(word)})))


def roll_back(db):
    with Registry(db) as writer:
        writer.rollback("production")


def live(registry):
    return registry.get("f/a@production").render()


def live_set(registry):
    return "".join(prompt.render() for prompt in registry.prompt_set("f", label="production").values())
