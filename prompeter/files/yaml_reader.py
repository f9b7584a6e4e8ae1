"""Reads YAML within limits, without YAML 1.1's habit of turning words into other types.

PyYAML parses; the values are put together here, since its constructor keeps the last of two equal
keys, expands aliases without bound and makes `no` false.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml

from prompeter import limits
from prompeter.errors import Problem, TemplateError, brief

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
NUMBER = re.compile(r"-?(?:(0|[1-9][0-9]{0,308})|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_NEEDS_QUOTES = "a text that starts with '{' needs quotes, as in \"{name}\", or a '|' block."
_QUOTE_THE_VALUE = "Put the whole value in quotes."
_PUNCTUATION = {":": "a colon", "?": "a question mark", "[": "a bracket", "]": "a bracket", "{": "a brace"}
_WORDING = frozenset(
    ("template", "content", "system", "text", "text_before", "text_after", "question", "answer", "default")
)
_COMMENT = re.compile(r"#.*")
_NO_KEY = object()


class Plain(str):
    """A scalar without quotes, whose type depends on the field that it is in."""

    __slots__ = ()


def scalar(text: str) -> Any:
    """Give an unquoted scalar the type that JSON would."""
    if text in _WORDS:
        return _WORDS[text]
    if number := NUMBER.fullmatch(text):
        return int(text) if number[1] else float(text)
    return str(text)


def resolve(value: Any, convert: Callable[[str], Any]) -> Any:
    """Pass each `Plain` in a value through `convert`."""
    if type(value) is dict:
        return {key: resolve(member, convert) for key, member in value.items()}
    if type(value) is list:
        return [resolve(member, convert) for member in value]
    return convert(value) if isinstance(value, Plain) else value


def text_or_nothing(word: str) -> str | None:
    return None if _WORDS.get(word, word) is None else str(word)


def as_written(word: str) -> Any:
    """Like `scalar`, but a number that would print differently, as ``1.10`` and ``1e3`` would, stays text."""
    value = scalar(word)
    return str(word) if type(value) in (int, float) and str(value) != word else value


def scalar_or_version(word: str) -> Any:
    """Like `scalar`, but a version such as 1.10 stays text. Digests depend on this, so the rule cannot be widened."""
    return str(word) if re.fullmatch(r"\d+\.\d+0", word) else scalar(word)


def resolve_input(name: str, value: Any, is_string: bool) -> Any:
    """Type the value of an input. Questions, answers and pieces of context are texts, as typed."""
    is_text = name in ("example_texts", "context_texts", "user_prompt")
    return resolve(value, text_or_nothing if is_string else scalar_or_version if is_text else scalar)


class _OpenCollection:
    """A list or mapping whose end is yet to come."""

    __slots__ = ("anchor", "depth", "flow", "key", "key_end", "merged", "size", "value")

    def __init__(self, value: Any, anchor: str | None, flow: bool, size: int) -> None:
        self.value, self.anchor, self.flow, self.size = value, anchor, flow, size
        self.key: Any = _NO_KEY
        self.merged: dict[str, Any] = {}
        self.key_end: Any = None
        self.depth = 1


def load(
    text: str,
    plain: Callable[[str], Any] = Plain,
    max_size: int = 2 * limits.TEMPLATE_SIZE,
    max_depth: int = limits.NESTING,
) -> Any:
    """Return the one document in `text`, with each unquoted value passed through `plain`."""
    try:
        # Without its last line end, a file would give a block of text that lacks one too.
        return _build(text if text.endswith("\n") else text + "\n", plain, max_size, max_depth)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(text, error) from None
    except yaml.reader.ReaderError as error:
        found = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        message = f'invalid YAML: {error.reason}. Remove it, or write it as "\\x1b" does, in double quotes.'
        raise TemplateError(Problem(message, line=line)) from None
    except UnicodeError:
        raise TemplateError("invalid YAML: it holds a lone surrogate. Remove it.") from None


def _build(text: str, plain: Callable[[str], Any], max_size: int, max_depth: int) -> Any:
    parser: Any = _Loader(text)
    lines = re.split("[\n\r\x85\u2028\u2029]", text)
    documents: list[Any] = []
    top = _OpenCollection(documents, None, False, 0)
    stack: list[_OpenCollection] = []
    anchors: dict[str, tuple[Any, int, int]] = {}
    size = 0
    while (event := parser.get_event()) is not None:
        kind, depth = type(event), 0
        is_key = top.key is _NO_KEY and type(top.value) is dict
        if kind is yaml.ScalarEvent:
            value = event.value
            size += len(value) + 4
            if event.tag is not None:
                value = _tagged(event)
            elif not event.style:
                # YAML reads `{name}` as `{name: }`, but only the second was meant as a mapping.
                if not value and top.flow and not _after(lines, top.key_end).lstrip(" ").startswith(":"):
                    raise _refuse(event, _why_no_value(top))
                if top.key in _WORDING and _is_cut(value, _after(lines, event.end_mark)):
                    raise _refuse(
                        event,
                        "YAML takes ' #' for the start of a comment, which would cut this text. Put it in quotes.",
                    )
                value = (Plain(value) if value == "<<" else value) if is_key else plain(value)
            if event.anchor:
                anchors[event.anchor] = value, len(event.value), 0
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if is_key:
                raise _refuse(event, _NEEDS_QUOTES if top.flow else "a key must be text.")
            if event.tag is not None:
                _tagged(event)
            if len(stack) >= max_depth:
                raise _refuse(event, limits.NESTED_TOO_DEEPLY)
            stack.append(top)
            top = _OpenCollection(
                {} if kind is yaml.MappingStartEvent else [], event.anchor, bool(event.flow_style), size
            )
            size += 4
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value, depth = top.merged | top.value if top.merged else top.value, top.depth
            if top.anchor:
                anchors[top.anchor] = value, size - top.size, depth
            top, is_key = stack.pop(), False
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _refuse(event, f"*{event.anchor} refers to nothing above it. If it is text, put it in quotes.")
            value, expanded, depth = anchors[event.anchor]
            size += expanded + 4
            if len(stack) + depth > max_depth:
                raise _refuse(event, limits.NESTED_TOO_DEEPLY)
        else:
            continue
        if size > max_size:
            raise _refuse(event, limits.TEMPLATE_TOO_LARGE)
        if depth >= top.depth:
            top.depth = depth + 1
        _add(top, value, is_key, event)
    documents = [document for document in documents if document not in (None, "")]
    if len(documents) > 1:
        raise TemplateError("this holds several YAML documents, split by '---'. Give each a file of its own.")
    return documents[0] if documents else None


def _why_no_value(mapping: _OpenCollection) -> str:
    """Explain a key between braces that has no colon after it."""
    if glued := re.match(r"[^\W\d][\w-]*+:(?![/<>^.])", mapping.key):
        return f"the colon in {brief(mapping.key)} needs a space after it, as in {brief(glued[0] + ' ...')}."
    if mapping.value:
        return f"between braces a comma ends a value, so {brief(mapping.key)} is read as a key. {_QUOTE_THE_VALUE}"
    return _NEEDS_QUOTES


def _after(lines: list[str], mark: Any) -> str:
    return lines[mark.line][mark.column : mark.column + 200] if mark and mark.line < len(lines) else ":"


def comments(text: str) -> list[str]:
    """Return the comments in valid YAML. A '#' within a value is none."""
    found, position = [], 0
    for token in yaml.scan(text, _Loader) if "#" in text else ():
        if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
            start = token.start_mark.index
            if token.style in ("|", ">"):  # A comment may follow the sign that opens a block.
                start += len(text[start : token.end_mark.index].partition("\n")[0])
            found += _COMMENT.findall(text, position, start)
            position = token.end_mark.index
    return found + _COMMENT.findall(text, position)


def _is_cut(value: str, rest: str) -> bool:
    """Whether a comment such as ``#42`` or ``### Task`` was more likely meant as part of a text."""
    return bool(re.match(r" +#[^ ]", rest)) and (not value or isinstance(scalar(value), str))


def _add(top: _OpenCollection, value: Any, is_key: bool, event: Any) -> None:
    if is_key:
        if not isinstance(value, str):
            raise _refuse(event, "a key must be text.")
        if value in top.value:
            raise repeated_key(value, event.start_mark.line + 1)
        top.key = value
        top.key_end = event.end_mark
    elif top.key is _NO_KEY:
        top.value.append(value)
    else:
        if type(top.key) is Plain and top.key == "<<":
            for merged in value if type(value) is list else [value]:
                if type(merged) is not dict:
                    raise _refuse(event, "'<<' merges mappings, as in '<<: *base'.")
                top.merged.update((key, member) for key, member in merged.items() if key not in top.merged)
        else:
            top.value[str(top.key)] = value
        top.key = _NO_KEY


def _tagged(event: Any) -> Any:
    tag = event.tag.removeprefix("tag:yaml.org,2002:")
    if tag not in ("str", "int", "float", "bool", "null", "seq", "map"):
        raise _refuse(event, f"YAML tags such as {brief(event.tag)} are not read. If it is text, put it in quotes.")
    value = getattr(event, "value", "")
    return value if tag == "str" else scalar(value)


def repeated_key(key: str, line: int | None) -> TemplateError:
    message = f"the key {brief(key)} is given twice. Remove or rename one."
    return TemplateError(Problem(message, line=line, code="repeated_key"))


def _refuse(event: Any, message: str) -> TemplateError:
    return TemplateError(Problem(message, line=event.start_mark.line + 1))


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> TemplateError:
    unclosed = error.context_mark if "scanning" in (error.context or "") and "quoted" in (error.context or "") else None
    mark = unclosed or error.problem_mark
    lines = text.split("\n")
    number = min(mark.line, len(lines) - 1) if mark else 0
    line = lines[number][:1000]
    if "nesting depth" in (error.problem or ""):  # the scanner runs ahead of our own count
        return TemplateError(Problem(limits.NESTED_TOO_DEEPLY, line=number + 1))
    if pasted := pasting_fault(text, number):
        hint = pasted
    elif "\t" in line[: len(line) - len(line.lstrip())]:
        hint = "Indent with spaces, not tabs."
    elif "flow" in (error.context or "") and mark and (sign := _PUNCTUATION.get(lines[number][mark.column :][:1])):
        hint = f"Between braces or brackets, {sign} cannot stand in a bare value. {_QUOTE_THE_VALUE}"
        hint += " If a new key starts there, put a comma before it." * (sign == "a colon")
    elif re.match(r"\s*(-\s+)?([^\s:]+:\s+)?\{(?! *[\w-]+:\s)", line) and not line.rstrip().endswith(","):
        hint = _NEEDS_QUOTES.capitalize()
    elif "escape" in f"{error.problem} {error.context}" or "hexdecimal" in str(error.problem):
        hint = "Within double quotes, write a backslash twice; or use single quotes."
    else:
        hint = "Check the indentation and the quotes; a text with ': ' in it needs quotes or a '|' block."
    return TemplateError(Problem(f"invalid YAML: {error.problem}. {hint}", line=number + 1))


def pasting_fault(text: str, line: int) -> str | None:
    """Name what a copy from a web page or a chat has left at or just above a line, counted from 0."""
    nearby = "\n".join(text.split("\n", line + 1)[max(line - 1, 0) : line + 1])
    if re.search(r"^```", nearby, re.MULTILINE):
        return "Remove the ``` lines around it."
    if re.search(r"(^|:) *\xa0", nearby, re.MULTILINE):
        return "Replace the no-break space there with a plain one."
    return None


@lru_cache(maxsize=1)  # a file's problems are located one after the other
def _composed(text: str) -> Any:
    try:
        return yaml.compose(text, _Loader)
    except yaml.YAMLError:
        return None


def locate(text: str, problem: Problem) -> int | None:
    """Return the line of a problem in `text`, which has loaded before."""
    if (node := _composed(text)) is None:
        return None
    line = node.start_mark.line
    for step in (*problem.field, *([] if problem.key is None else [problem.key])):
        if isinstance(node, yaml.MappingNode):
            spellings = (str(step), str(step).replace("seperator", "separator"), "tags" if step == "keywords" else None)
            key, node = next(((k, v) for k, v in node.value if k.value in spellings), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    if problem.line and isinstance(node, yaml.ScalarNode):
        line = node.start_mark.line + (problem.line if node.style == "|" else 0)
    return int(line) + 1
