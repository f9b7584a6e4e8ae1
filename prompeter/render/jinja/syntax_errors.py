"""Explains a syntax error to the template's author: which tag is wrong, where it starts, and what to write."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

from jinja2 import Environment, TemplateSyntaxError
from jinja2.lexer import Token, TokenStream
from jinja2.parser import Parser

from prompeter.errors import Problem, TemplateError, brief, nearest

_AS_TEXT = "To keep braces as text, put them between {% raw %} and {% endraw %}."
_PAIRED_TAGS = ("if", "for", "block", "macro", "call", "filter", "set", "with", "raw")
_TAGS = (*_PAIRED_TAGS, "elif", "else", "extends", "include", "import", "from", "do", "break", "continue")
_CLOSERS = {"{{": "}}", "{%": "%}"}
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_LONGEST_TAG = 2000
# The first pattern that is found in the tag gives the advice. Each quoted text in the tag is replaced by "".
_ADVICE = {
    r"^\{\{[#/>^]": "That is Handlebars. Write {% if x %}...{% endif %} or {% for x in items %}...{% endfor %}.",
    r"[\u2018\u2019\u201c\u201d]": "Use straight quotes, not curly ones.",
    r'^\{\{\s*""\s*:': _AS_TEXT,
    r"^\{\{\s*\}\}": "Put the name of an input between the braces.",
    r"^\{\{[^{}]*\}(?!\})": "Close it with }}.",
    r"^\{%[^{}]*[^%{}]\}": "Close it with %}.",
    r"^..[^{]*\{\{": "Within a tag, write a name without {{ and }}.",
    r"\belse\s+if\b": "Write 'elif' for 'else if'.",
    r"&&|\|\||!(?!=)": "Write 'and', 'or' and 'not' for &&, || and !.",
    r"^\{%\W*(el)?if\b[^(]*[^=!<>(]=(?!=)": "To compare, write ==.",
    r"^\{%\W*for\b(?!.*\bin\b)": "Write a loop as {% for item in items %}.",
    r"\|\s*\w+:": "Put a filter's arguments in parentheses, as in truncate(20).",
    r"^\{\{\s*(\$\w+|\w+ +\w+)\s*\}\}": "A name has only letters, digits and _, as in {{ first_name }}.",
    r"""^(?:[^"']|"")*+["']""": "A quote is not closed.",
}


def explained(error: TemplateSyntaxError, environment: Environment, text: str) -> TemplateError:
    """Parse a faulty text again, this time following its tags, and return the error for its author."""
    parser = _TracingParser(environment, text)
    try:
        with suppress(TemplateSyntaxError, RecursionError):
            parser.parse()
    except TemplateError as misplaced_tag:
        return misplaced_tag
    reason = str(error.message)[:300].rstrip(".")
    if reason.startswith("Missing end of"):
        opener, closer = ("{#", "#}") if "comment" in reason else ("{% raw %}", "{% endraw %}")
        return _error(f"{opener} is never closed. Add {closer}.", error.lineno)
    reason = re.sub(r" at \d+$", "", reason).replace("end of print statement", "}}")
    reason = reason.replace("end of statement block", "%}").replace("token ", "")
    if not (tag := parser.last_tag()):
        return _error(f"{reason}. {_AS_TEXT}", error.lineno)
    shown, bare, closer = brief(tag.partition("\n")[0]), _QUOTED.sub('""', tag), _CLOSERS[tag[:2]]
    if not tag.endswith(closer):
        return _error(f"{shown} is not closed with {closer}. {_AS_TEXT}", parser.tag_line)
    advice = next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, bare)), None)
    return _error(f"cannot read {shown}" + (f". {advice}" if advice else f": {reason}. {_AS_TEXT}"), error.lineno)


def _error(message: str, line: int | None) -> TemplateError:
    return TemplateError(Problem(f"Jinja syntax error: {message}", line=line))


class _TracingParser(Parser):
    """Knows where the last tag starts, and which tags are open. Jinja's own parser has only their names."""

    def __init__(self, environment: Environment, text: str) -> None:
        super().__init__(environment, "")
        self.tag_line = 0
        self._text = re.sub(r"\r\n?", "\n", text)
        self._tag_start = -1
        self._open: list[Token] = []

    def parse(self) -> Any:
        self.stream = TokenStream(self.environment.lexer.wrap(self._tokens()), None, None)
        return super().parse()

    def _tokens(self) -> Iterator[tuple[int, str, str]]:
        end = 0
        for line, kind, value in self.environment.lex(self._text):
            start = self._text.find(value, end)  # The lexer skips the white space that a tag strips.
            end = start + len(value)
            if kind in ("variable_begin", "block_begin"):
                self.tag_line, self._tag_start = line, start + value.index("{")
            yield line, kind, value

    def last_tag(self) -> str:
        """Return the tag that was being read. One that is not closed ends before the next line with a tag."""
        if self._tag_start < 0:
            return ""
        rest = self._text[self._tag_start :]
        closer = _CLOSERS[rest[:2]]
        end = re.search(rf"{closer}|(?=\n(?:(?!{closer}).)*?\{{[{{%])", rest)
        tag = rest[: end.end()] if end else rest
        return tag if len(tag) <= _LONGEST_TAG else tag[:_LONGEST_TAG] + tag[-2:]

    def parse_statement(self) -> Any:
        self._open.append(self.stream.current)
        node = super().parse_statement()
        self._open.pop()
        return node

    def fail_eof(self, end_tokens: tuple[str, ...] | None = None, lineno: int | None = None) -> NoReturn:
        line, _, name = self._open[-1]
        raise _error(f"{{% {name} %}} is never closed. Add {{% end{name} %}}.", line)

    def fail_unknown_tag(self, name: str, lineno: int | None = None) -> NoReturn:
        outer = self._open[-2] if self._open[1:] else None
        belongs_to = "if" if name in ("elif", "else") else name.removeprefix("end")
        if belongs_to in _PAIRED_TAGS and outer and outer.value != belongs_to:
            message = f"{{% {name} %}} stands within the {{% {outer.value} %}} of line {outer.lineno}."
            raise _error(f"{message} Close that first, with {{% end{outer.value} %}}.", lineno)
        if belongs_to in _PAIRED_TAGS:
            fault = "cannot follow {% else %}" if outer else f"has no {{% {belongs_to} %}} before it"
            raise _error(f"{{% {name} %}} {fault}.", lineno)
        if outer and name.startswith("end"):
            meant: str | None = f"end{outer.value}"
        else:
            meant = "elif" if name in ("elseif", "elsif") else nearest(name, _TAGS, cutoff=0.7)
        advice = f"Did you mean {meant!r}?" if meant else "To print an input, put its name between {{ and }}."
        raise _error(f"unknown tag {brief(name)}. {advice}", lineno)
