"""Other tools print nothing for an input that is not passed, where we raise an error."""

from collections.abc import Container
from typing import Any

from prompeter.errors import quoted
from prompeter.render.conditions import EACH
from prompeter.templates.document import validate
from prompeter.templates.text import WrittenTemplate


def blank_defaults(data: dict[str, Any], required: Container[str] = ()) -> list[str]:
    """Give a template's inputs an empty default, so that the calls that worked still do.

    Changes `data`, and returns notes on it. The inputs that the other tool has as `required` stay so.
    """
    template = validate(data)
    if not isinstance(template, WrittenTemplate) or template.references():
        return []
    interface = template.build({}, {}).interface
    sources = list(template.parsed().values()) if template.syntax == "jinja2" else []
    tested = _tested_for_presence(sources) if sources else set()
    missing = {name: spec.type for name, spec in interface.inputs.items() if spec.required and name not in required}
    placeholders = {message.get("placeholder") for message in data.get("messages", ())}
    blank = [name for name in missing if name not in tested and name not in placeholders]
    inputs = data["inputs"] = dict(data.get("inputs") or {})
    for name in blank:
        empty = {"type": None, "default": ""} if missing[name] != "string" else {"default": ""}
        inputs[name] = inputs.get(name, {}) | empty
    notes = [f"the default of {quoted(blank)} is now '', as a missing input printed nothing there."] if blank else []
    if untyped := [name for name in blank if missing[name] not in (None, "string")]:
        notes.append(f"the type of {quoted(untyped)} is not carried over, since '' is not of that type.")
    strict = [name for name in missing if name in tested]
    strict += [name + key for name, spec in interface.inputs.items() for key in spec.keys if key != EACH]
    if strict:
        notes.append(f"a missing {quoted(strict)} is an error here, where it printed nothing there.")
    if any("tojson" in source.filters for source in sources):
        notes.append("'tojson' keeps the order of keys here, and escapes nothing.")
    return notes


def _tested_for_presence(sources: list[Any]) -> set[str]:
    """Return the inputs for which a default would turn a test such as `is defined` around."""
    from jinja2 import nodes

    return {
        node.node.name
        for source in sources
        for node in source.tree.find_all((nodes.Test, nodes.Filter))
        if isinstance(node, nodes.Test | nodes.Filter)
        and node.name in ("defined", "undefined", "default", "d")
        and isinstance(node.node, nodes.Name)
    }
