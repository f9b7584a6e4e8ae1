"""Other tools print nothing for a Jinja input that is not passed, where we raise an error."""

from typing import Any

from prompeter.errors import quoted
from prompeter.render.conditions import EACH
from prompeter.templates.document import validate
from prompeter.templates.text import WrittenTemplate


def blank_defaults(data: dict[str, Any]) -> list[str]:
    """Give the inputs of a Jinja template an empty default, so that the calls that worked still do.

    Changes `data`, and returns notes on it.
    """
    if data.get("syntax") != "jinja2":
        return []
    from jinja2 import nodes

    template = validate(data)
    if not isinstance(template, WrittenTemplate) or template.references():
        return []
    interface = template.build({}, {}).interface
    sources = template.parsed().values()
    # A default would turn these tests around.
    tested = {
        node.node.name
        for source in sources
        for node in source.tree.find_all((nodes.Test, nodes.Filter))
        if isinstance(node, nodes.Test | nodes.Filter)
        and node.name in ("defined", "undefined", "default", "d")
        and isinstance(node.node, nodes.Name)
    }
    required = [name for name, spec in interface.inputs.items() if spec.required and spec.type is None]
    blank = [name for name in required if name not in tested]
    data["inputs"] = (data.get("inputs") or {}) | {name: {"default": ""} for name in blank}
    notes = [f"{quoted(blank)} now default to '', as a missing input printed nothing there."] if blank else []
    strict = [name for name in required if name in tested]
    strict += [name + key for name, spec in interface.inputs.items() for key in spec.keys if key != EACH]
    if strict:
        notes.append(f"a missing {quoted(strict)} is an error here, where it printed nothing there.")
    if any("tojson" in source.filters for source in sources):
        notes.append("'tojson' keeps the order of keys here, and escapes nothing.")
    return notes
