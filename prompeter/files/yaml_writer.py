"""Writes YAML that people can review: texts as blocks, in the given order, and exact on reading.

No line ends in whitespace, so a hook or an editor that trims lines changes nothing. A text that a block could
hold only with such whitespace is written in double quotes, still with a line of the file for each of its lines.
"""

import re
from typing import Any

import yaml
from yaml.emitter import ScalarAnalysis

from prompeter.files.yaml_reader import NUMBER

# What a block cannot hold: YAML would refuse these, or read them as line ends.
_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
# Formatters also mistreat whitespace at the start of a block, and blank lines at its end.
_NEEDS_QUOTES = re.compile(rf"[{_UNPRINTABLE}]|[^\S\n]$|\A\s|\n\n\Z", re.MULTILINE)
_ESCAPED = re.compile(rf'[{_UNPRINTABLE}\t\n"\\]')
# Our reader takes these for text, but a formatter that follows YAML 1.2 would rewrite them as numbers.
_OTHER_NUMBER = re.compile(r"[-+]?[0-9][0-9_]*(\.[0-9]*)?([eE][-+]?[0-9]+)?|0o[0-7]+")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def analyze_scalar(self, scalar: str) -> ScalarAnalysis:
        if _suits_a_block(scalar):  # PyYAML would give the block up for a tab
            return ScalarAnalysis(scalar, False, True, False, False, False, True, True)
        return super().analyze_scalar(scalar)

    def write_literal(self, text: str) -> None:
        # PyYAML's own goes through the text one character at a time.
        self.write_indicator(f"|{self.determine_block_hints(text)}", True)
        margin = " " * (self.indent or 0)
        lines = text.removesuffix("\n").split("\n")
        self.stream.write("".join(f"\n{margin}{line}" if line else "\n" for line in lines))
        self.write_line_break()

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        lines = re.findall(r".*\n|.+", text) if split and "\n" in text.strip() else [text]
        first, *others = (_ESCAPED.sub(self._escape, line) for line in lines)
        # A backslash at the end of a line joins it to the next, whose leading space counts only if it is escaped.
        joint = "\\\n" + " " * (self.indent or 0)
        rest = "".join(joint + re.sub("^ ", r"\\x20", line) for line in others)
        self.write_indicator(f'"{first}{rest}"', True)

    def _escape(self, found: re.Match[str]) -> str:
        return "\\" + self.ESCAPE_REPLACEMENTS.get(found[0], f"u{ord(found[0]):04X}")


def _suits_a_block(text: str) -> bool:
    return "\n" in text and not _NEEDS_QUOTES.search(text)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    quoted = _NEEDS_QUOTES.search(text) or NUMBER.fullmatch(text) or _OTHER_NUMBER.fullmatch(text)
    style = '"' if quoted else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.SequenceNode:
    words = all(isinstance(item, str) and item.isidentifier() for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=words and len(items) <= 10)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _represent_list)


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)
