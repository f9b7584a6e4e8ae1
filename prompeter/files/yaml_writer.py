"""Writes YAML that people can review: texts as blocks, in the given order, and exact on reading."""

import re
from typing import Any

import yaml
from yaml.emitter import ScalarAnalysis

from prompeter.files.yaml_reader import NUMBER

# What a block cannot hold: YAML would refuse these, or read them as line ends.
_NEEDS_ESCAPES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def analyze_scalar(self, scalar: str) -> ScalarAnalysis:
        if _suits_a_block(scalar):  # PyYAML would give the block up for a tab or a trailing space
            return ScalarAnalysis(scalar, False, True, False, False, False, True, True)
        return super().analyze_scalar(scalar)

    def determine_block_hints(self, text: str) -> str:
        hints: str = super().determine_block_hints(text)
        return f"{self.best_indent}{hints}" if text.startswith("\t") else hints

    def write_literal(self, text: str) -> None:
        # PyYAML's own goes through the text one character at a time.
        self.write_indicator(f"|{self.determine_block_hints(text)}", True)
        margin = " " * (self.indent or 0)
        lines = text.removesuffix("\n").split("\n")
        self.stream.write("".join(f"\n{margin}{line}" if line else "\n" for line in lines))
        self.write_line_break()


def _suits_a_block(text: str) -> bool:
    return "\n" in text and not text.isspace() and not _NEEDS_ESCAPES.search(text)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    quoted = "\n" in text or _NEEDS_ESCAPES.search(text) or NUMBER.fullmatch(text)
    style = "|" if _suits_a_block(text) else '"' if quoted else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.SequenceNode:
    words = all(isinstance(item, str) and item.isidentifier() for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=words and len(items) <= 10)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _represent_list)


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)
