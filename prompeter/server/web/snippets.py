"""Code to copy into an application, in which a prompt's name and inputs stay text."""

import json
import shlex
from keyword import iskeyword
from pprint import pformat
from typing import Any, NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name


class Snippet(NamedTuple):
    title: str
    html: Markup


def snippets(server: str, ref: str, inputs: dict[str, Any]) -> list[Snippet]:
    body, route = {"ref": ref, "format": "messages", "inputs": inputs}, f"{server}/api/v1/render"
    return [
        _snippet("Python", "python", _python(server, ref, inputs)),
        _snippet("curl", "bash", _curl(route, body)),
        _snippet("TypeScript", "typescript", _typescript(route, body)),
    ]


def _snippet(title: str, language: str, code: str) -> Snippet:
    return Snippet(title, Markup(highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True)).rstrip()))


def _python(server: str, ref: str, inputs: dict[str, Any]) -> str:
    def argument(name: str, value: Any) -> str:
        is_plain = name.isascii() and name.isidentifier() and not iskeyword(name)
        return f"{name}={value!r}" if is_plain else f"**{pformat({name: value}, width=10**6)}"

    arguments = "".join(f"\n    {argument(*each)}," for each in inputs.items())
    return f"""\
from prompeter import Registry

registry = Registry({server!r})  # reads the token from $PROMPETER_TOKEN
prompt = registry.get({ref!r})
messages = prompt.render_messages({arguments}{chr(10) * bool(inputs)})
"""


def _curl(route: str, body: dict[str, Any]) -> str:
    return f"""\
curl {shlex.quote(route)} \\
  -H "Authorization: Bearer $PROMPETER_TOKEN" \\
  -H "Content-Type: application/json" \\
  -d {shlex.quote(json.dumps(body, ensure_ascii=False))}
"""


def _typescript(route: str, body: dict[str, Any]) -> str:
    data = json.dumps(body, ensure_ascii=False, indent=2).replace("\n", "\n  ")
    return f"""\
const response = await fetch({json.dumps(route)}, {{
  method: "POST",
  headers: {{
    Authorization: `Bearer ${{process.env.PROMPETER_TOKEN}}`,
    "Content-Type": "application/json",
  }},
  body: JSON.stringify({data}),
}});
if (!response.ok) throw new Error(await response.text());
const {{ output: messages }} = await response.json();
"""
