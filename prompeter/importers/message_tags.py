"""Reads the XML in which Semantic Kernel writes a chat: ``<message role="user">…</message>``."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from prompeter.errors import Problem, TemplateError, brief
from prompeter.importers.chat import Image, content_of, role_name
from prompeter.importers.wording import Piece, Text

_MESSAGE = re.compile(r"<message\s[^<>]*?role\s*=")
# While the XML is parsed, a piece that is not literal text is its number between two noncharacters.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_STAND_IN = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")


def has_message_tags(text: str) -> bool:
    return bool(_MESSAGE.search(text))


def read_message_tags(text: Text) -> list[dict[str, Any]]:
    """Return the messages. Text before the first tag is the system's, and any other loose text is the user's."""
    pieces = text.pieces
    source = "".join(p if isinstance(p, str) else f"{_OPEN}{number}{_CLOSE}" for number, p in enumerate(pieces))

    def restore(parsed: str | None) -> Text:
        parts = enumerate(_STAND_IN.split(parsed or ""))
        restored: list[Piece] = [pieces[int(part)] if index % 2 else part for index, part in parts]
        return Text(restored)

    root = _parse(source, sum(not isinstance(piece, str) for piece in pieces))
    messages = [{"role": "system", "content": loose}] if (loose := restore(root.text).stripped()).pieces else []
    for element in root:
        role = element.get("role", "")
        if element.tag != "message" or not role or set(element.attrib) - {"role", "name"}:
            raise _refuse(f"only <message> with a role and a name can be carried over, not {_shown(element)}.")
        if _OPEN in "".join(element.attrib.values()):
            raise _refuse("a message whose role or name is a variable cannot be carried over. Use a placeholder.")
        parts = [Image(restore(inner)) if is_image else restore(inner) for is_image, inner in _parts(element)]
        named = {"name": element.attrib["name"]} if "name" in element.attrib else {}
        messages.append({"role": role_name(role), "content": content_of(parts), **named})
        if (loose := restore(element.tail).stripped()).pieces:
            messages.append({"role": "user", "content": loose})
    return messages


def _parse(source: str, stand_ins: int) -> ElementTree.Element:
    if source.count(_OPEN) != stand_ins or "&#xfdd" in source.lower() or "&#6497" in source:
        raise _refuse("it holds the noncharacter U+FDD0. Remove it.")
    try:
        # Entities can be declared only before the root, so this text can declare none.
        return ElementTree.fromstring(f"<root>{source}</root>")
    except ElementTree.ParseError as error:
        message = (
            f"its <message> tags are not well-formed XML ({ErrorString(error.code)}), so Semantic Kernel sends "
            "them as text. Close each tag, and write '&' and '<' as &amp; and &lt;."
        )
        raise _refuse(message, error.position[0]) from None


def _parts(message: ElementTree.Element) -> list[tuple[bool, str]]:
    """Return whether each part is an image, and its text. Other tags, such as <b>, are a part of the text."""
    if not any(
        child.tag in ("text", "image", "audio", "binary") or child.tag.startswith("function_") for child in message
    ):
        try:
            return [(False, (message.text or "") + "".join(ElementTree.tostring(c, "unicode") for c in message))]
        except RecursionError:
            raise _refuse("the tags in a message are nested too deeply.") from None
    parts = [(False, message.text)] if message.text and message.text.strip() else []
    for child in message:
        if child.tag not in ("text", "image") or child.attrib or len(child):
            raise _refuse(f"of a message's parts, only <text> and <image> can be carried over, not {_shown(child)}.")
        parts.append((True, (child.text or "").strip()) if child.tag == "image" else (False, child.text or ""))
        parts += [(False, child.tail)] if child.tail and child.tail.strip() else []
    return parts


def _shown(element: ElementTree.Element) -> str:
    return brief(f"<{' '.join([element.tag, *element.attrib])}>")


def _refuse(message: str, line: int | None = None) -> TemplateError:
    return TemplateError(Problem(message, ("template",), line))
