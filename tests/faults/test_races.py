"""Another registry acts at the worst moment, and neither a read nor a change goes wrong."""

import pytest

from prompeter import Registry
from prompeter.storage import loading
from tests.helpers import text


@pytest.fixture
def other(db):
    with Registry(db) as opened:
        yield opened


@pytest.mark.parametrize(
    "read",
    [
        lambda registry: registry.get("f/child").render(),
        lambda registry: registry.prompt_set("f")["child"].render(),
        lambda registry: registry.set_label("production", "f/child") and registry.get("f/child@production").render(),
    ],
)
def test_a_base_that_is_renamed_while_its_child_loads_is_no_damage(registry, other, monkeypatch, read):
    other.publish_many({"base": text("b"), "f/child": text("{% include 'base' %}c")})
    rows_for = loading.rows_for

    def rename_after_the_links(reader, statement, *arguments, **parameters):
        rows = list(rows_for(reader, statement, *arguments, **parameters))
        if statement is loading._DEPENDENCIES:
            monkeypatch.setattr(loading, "rows_for", rows_for)
            other.rename("base", "partial")
        return rows

    monkeypatch.setattr(loading, "rows_for", rename_after_the_links)
    assert read(registry) == "bc"
    assert other.get("base").name == "partial"
