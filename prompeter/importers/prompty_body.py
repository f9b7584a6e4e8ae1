"""Turns the body of a `.prompty` file into messages.

Prompty renders the whole body and then splits it at lines such as ``user:``. Here it is split first, so that
no value can start a message. A body that would split differently from call to call is refused.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from prompeter.errors import Problem, TemplateError, brief
from prompeter.importers import mustache
from prompeter.importers.chat import Image, content_of
from prompeter.importers.conversion import Conversion
from prompeter.importers.wording import Jinja, Text, jinja_tree

_GAP = r"[^\S\n]*+"  # Prompty takes any space around a marker, such as a no-break one.
_ROLE = rf"{_GAP}#?{_GAP}(?P<role>system|user|assistant|developer)(?:\[(?P<attributes>[^\]\n]*+)\])?{_GAP}:{_GAP}"
_MARKER_WITH_TEXT = re.compile(rf"^{_ROLE}\S.*", re.IGNORECASE | re.MULTILINE)
_MARKER = re.compile(rf"^{_ROLE}$", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(r"""(?<!\w)(\w++)\s*+=\s*+(?:"([^"]*+)"|([^,\s]*+))""")
_FUNCTION_MARKER = re.compile(rf"^{_GAP}#?{_GAP}function{_GAP}:{_GAP}$", re.IGNORECASE | re.MULTILINE)
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
# A raw block or a tag may hold what looks like the start of a comment.
_JINJA_TAG = re.compile(
    r"\{%[-+]?\s*+raw\s*+-?%\}.*?\{%[-+]?\s*+endraw|(?P<comment>\{#.*?(?:#\}|\Z))|"
    rf"\{{[{{%](?:{_STRING}|(?![%}}]\}}).)*+",
    re.DOTALL,
)
_STATEMENT = r"\{%(?:(?!\{%|%\}).)*+%\}"
# The usual way to write out a history, which is what a placeholder does.
_HISTORY_LOOP = (
    r"\{%-?\s*+for\s++(?P<item>\w++)\s++in\s++(?P<history>\w++)\s*+-?%\}\s*+#?\s*+"
    r"""\{\{\s*+(?P=item)(?:\.role|\[["']role["']\])\s*+\}\}[ \t]*+:[ \t]*+\n\s*+"""
    r"""\{\{\s*+(?P=item)(?:\.content|\[["']content["']\])\s*+\}\}\s*+\{%-?\s*+endfor\s*+-?%\}"""
)
_INSERTION = re.compile(rf"{_HISTORY_LOOP}|!\[[^\[\]\n]*+\]\((?P<url>[^()\n]++)\)|\{{\{{\s*+(?P<input>\w++)\s*+\}}\}}")
_COMPUTED_HEADING = re.compile(r"^[ \t#]*+(\{\{[^{}\n]*+\}\}[ \t]*+:)[ \t]*+$", re.MULTILINE)
_IMAGE_ADDRESS = re.compile(r"(https?:|data:)\S*|\{\{[^{}]*\}\}")
_IN_A_BLOCK = (
    "a role marker, thread or image stands inside a Jinja block, so the messages would vary with the inputs. "
    "Close the block within one message; pass a varying list of messages as an input of kind 'thread'."
)


class Dialect(NamedTuple):
    engine: str
    is_legacy: bool
    """Before version 2, Prompty trimmed all whitespace around a message, and sent Markdown's images as images."""
    has_roles: bool


def read_body(body: str, dialect: Dialect, rich: Mapping[str, str], conversion: Conversion) -> dict[str, Any]:
    """Return the field `messages` or `template`. `rich` has the kind of each input that is a thread or a file."""
    reader = _Reader(body, dialect, rich, conversion)
    if not dialect.has_roles:
        return {"template": reader.parse(body)}
    messages = [message for turn in reader.turns() for message in reader.messages(*turn)]
    placed = {message.get("placeholder") for message in messages}
    messages += ({"placeholder": name} for name, kind in rich.items() if kind == "thread" and name not in placed)
    if not messages:
        raise TemplateError(Problem("this prompt has no text.", ("template",)))
    return {"messages": messages}


def _without_comments(source: str) -> str:
    """Put spaces in the place of Jinja's comments, so that every other character keeps its position."""
    return _JINJA_TAG.sub(lambda tag: " " * len(tag[0]) if tag["comment"] else tag[0], source)


class _Reader:
    def __init__(self, body: str, dialect: Dialect, rich: Mapping[str, str], conversion: Conversion) -> None:
        self._body, self._dialect, self._rich, self._conversion = body, dialect, rich, conversion
        self._assigned: set[str] = set()
        """The names that earlier messages have set."""
        if dialect.engine == "mustache":
            mustache.parse(body, "Mustache", conversion.names)
            conversion.notes.append(mustache.escaping_note("Mustache"))
        else:
            jinja_tree(body)
        self._uncommented = body if dialect.engine == "mustache" else _without_comments(body)

    def turns(self) -> Iterator[tuple[re.Match[str] | None, int, int]]:
        """Yield each role marker, with the start and end of its text. The text before the first has none."""
        body, marker, start = self._uncommented, None, 0
        if self._dialect.is_legacy and (function := _FUNCTION_MARKER.search(body)):
            raise self._refuse("the role 'function' cannot be carried over. Give it another role.", function.start())
        if doubtful := _MARKER_WITH_TEXT.search(body):
            self._conversion.notes.append(
                f"the line {brief(doubtful[0].strip())} starts no message, here or in Prompty. "
                "If it should, put each role on a line of its own."
            )
        for following in (*_MARKER.finditer(body), None):
            end = following.start() if following else len(body)
            if marker or body[:end].strip():
                yield marker, start, end
            marker, start = following, following.end() if following else end

    def parse(self, text: str) -> Text:
        if self._dialect.engine == "mustache":
            return mustache.parse(text, "Mustache", self._conversion.names)
        return Text([Jinja(text)] if text else [])

    def messages(self, marker: re.Match[str] | None, start: int, end: int) -> Iterator[dict[str, Any]]:
        """Yield the message below a marker, or several if a thread stands in it."""
        head = {"role": marker["role"].lower() if marker else "system"} | self._attributes(marker, start)
        insertions = list(filter(self._is_inserted, _INSERTION.finditer(self._uncommented, start, end)))
        if not insertions:
            text = self._text(start, end, None if self._dialect.is_legacy else "\n")
            if text.pieces or (end - start > 1 and not self._dialect.is_legacy):  # Version 2 keeps an empty line.
                yield head | {"content": text}
            return
        parts: list[Text | Image] = []
        for found in (*insertions, None):
            if (text := self._text(start, found.start() if found else end, None)).pieces:
                parts.append(text)
            thread = found and self._thread(found)
            if found and not thread:
                parts.append(Image(self.parse(found["url"].strip() if found["url"] else found[0])))
            elif parts:
                yield head | {"content": content_of(parts)}
                parts = []
            if thread:
                yield {"placeholder": thread}
            start = found.end() if found else end

    def _attributes(self, marker: re.Match[str] | None, position: int) -> dict[str, Any]:
        written = marker and marker["attributes"]
        attributes = {key: quoted or bare for key, quoted, bare in _ATTRIBUTE.findall(written or "")}
        if "{" in attributes.get("name", ""):
            raise self._refuse("a message's name cannot be a template here.", position)
        lost = [key for key in attributes if key != "name"]
        self._conversion.notes += (f"a message's {brief(key)} is not carried over." for key in lost)
        return {"name": attributes["name"]} if attributes.get("name") else {}

    def _is_inserted(self, found: re.Match[str]) -> bool:
        if (kind := self._rich.get(found["input"])) in ("file", "audio"):
            raise self._refuse(
                f"the input {brief(found['input'])} of kind {kind!r} cannot be carried over.", found.start()
            )
        is_image = bool(found["url"]) and self._dialect.is_legacy
        if is_image and not _IMAGE_ADDRESS.fullmatch(found["url"].strip()):
            message = f"the image {brief(found['url'])} is not a plain URL. Give its address, or pass it as an input."
            raise self._refuse(message, found.start())
        return bool(kind or found["history"] or is_image)

    def _thread(self, found: re.Match[str]) -> str | None:
        if name := found["history"]:
            declared = self._conversion.inputs.setdefault(name, {})
            declared |= {"type": None, "default": declared.get("default") or []}
            return name
        return found["input"] if self._rich.get(found["input"]) == "thread" else None

    def _text(self, start: int, end: int, trimmed: str | None) -> Text:
        """Return a stretch of the body without the characters `trimmed`, or all whitespace, at its ends."""
        source = self._body[start:end].strip(trimmed)
        if self._dialect.engine == "mustache":
            return self.parse(source)
        self._check(source, start)
        if (alone := _INSERTION.fullmatch(source.strip())) and alone["input"]:
            self._conversion.whole_messages.add(alone["input"])
        # What a tag at either end leaves there is known only when it is rendered.
        if source.startswith(("{{", "{%", "{#")) or source.endswith(("}}", "%}", "#}")):
            trim = "trim" if trimmed is None else 'trim("\\n")'
            gap = "\n" * source.endswith("{")  # This keeps the brace out of the tag, and is trimmed again.
            source = f"{{% filter {trim} %}}{source}{gap}{{% endfilter %}}"
        return self.parse(source)

    def _check(self, source: str, start: int) -> None:
        """Refuse Jinja that would not mean the same in a message of its own."""
        from jinja2 import nodes

        try:
            tree = jinja_tree(source)
        except TemplateError:
            raise self._refuse(_IN_A_BLOCK, start + 1) from None
        self._check_roles(re.sub(_STATEMENT, "\n", _without_comments(source)), start)
        bound = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
        setting = {macro.name for macro in tree.find_all(nodes.Macro)}
        for node in tree.find_all((nodes.Assign, nodes.AssignBlock)):
            setting |= {name.name for name in node.find_all(nodes.Name) if name.ctx == "store"}
        for name in (node.name for node in tree.find_all(nodes.Name) if node.ctx == "load"):
            if name in self._assigned and (name in setting or name not in bound):
                raise self._refuse(
                    f"{brief(name)} is set in one message and used in another. Use two names.", start + 1
                )
            if name in self._rich:
                message = (
                    f"the {self._rich[name]} {brief(name)} can be carried over only where it stands alone in a tag."
                )
                raise self._refuse(message, start + 1)
        self._assigned |= setting

    def _check_roles(self, text: str, start: int) -> None:
        """Find the lines that become role markers only when Prompty renders them. `text` has no statements."""
        headings = _COMPUTED_HEADING.findall(text)
        if (computed := next((line for line in headings if "role" in line.lower()), None)) or _MARKER.search(text):
            what = f"{brief(computed)} makes a role from a value" if computed else "a role depends on a tag"
            raise self._refuse(f"{what}. Pass a varying list of messages as an input of kind 'thread'.", start + 1)
        self._conversion.notes += (
            f"the line {brief(line)} is only ever text here. Prompty starts a message there if the value is a role."
            for line in headings
        )

    def _refuse(self, message: str, position: int) -> TemplateError:
        return TemplateError(Problem(message, ("template",), self._body.count("\n", 0, position) + 1))
