"""Finds an input that a template still mentions, but whose value no longer reaches the model.

``{% if question %}Q: {question}{% endif %}`` is an example. Both versions are rendered with two different values.
If the new version gives the same text for both, the value is lost. That holds whatever filters it passes through.
"""

import re
from collections import Counter
from itertools import product
from typing import Any

from jinja2 import nodes

from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.conditions import Fact
from prompeter.render.renderer import Interface
from prompeter.render.values import Values
from prompeter.review.branch_values import branch_choices, jinja_nodes, with_values
from prompeter.review.samples import SAMPLE, Trial, sample_calls

# The mark is a number at the start of the text, so that it survives filters such as `upper` and `truncate`.
_MARK = 731
_MARKED = (f"{_MARK}-sample", _MARK)
_OTHER = ("Another text, which has more words\nand a second line.", 46)
_ITEMS = 3  # A template may skip the first item or the last.
_NAME_IN_BRACES = re.compile(r"\{ ?[^\W\d][\w.]* ?\}")


class ShownValues:
    """Compares where two versions show the values of their inputs."""

    def __init__(self, old: LinkedTemplate, new: LinkedTemplate) -> None:
        self._old, self._new = old.interface, new.interface
        self._before, self._after = Trial(old), Trial(new)
        self._choices = branch_choices(old, new)
        self._typos = _names_in_braces(new) - _names_in_braces(old)

    def is_lost(self, name: str) -> bool:
        """Whether a value that shows today makes no difference to any render, or has given way to a typo in one."""
        # A new condition may be one that no made-up call meets, so under it only a typo is proof.
        may_show = not _hard_conditions(self._new, name) <= _hard_conditions(self._old, name)
        lost = False
        for choice, call in product(self._choices, sample_calls(self._old, self._new, name)):
            if may_show and not self._typos:
                return False
            marked, other = (with_values(_varied(call, name, values), choice) for values in (_MARKED, _OTHER))
            text = self._after.text(marked)
            if text != self._after.text(other) or _prints_count(self._after, with_values(call, choice), name):
                may_show = True
            elif _marks(shown := self._before.text(marked)) > _marks(self._before.text(other)):
                if text is None:
                    may_show = True  # A render that fails proves nothing either way.
                elif any(text.count(typo) > str(shown).count(typo) for typo in self._typos):
                    return True
                lost = True
        return lost and not may_show


def _names_in_braces(template: LinkedTemplate) -> Counter[str]:
    """Count the likes of ``{question}`` in a template's literal text."""
    texts = (node.data for node in jinja_nodes(template) if isinstance(node, nodes.TemplateData))
    return Counter(found for text in texts for found in _NAME_IN_BRACES.findall(text))


def _hard_conditions(interface: Interface, name: str) -> set[Fact]:
    """Return the conditions on reading an input that a made-up call may miss, such as ``a|length > b``."""
    cases = (case for path, condition in interface.needs.items() if path[0] == name for case in condition)
    facts = (fact for case in cases for fact in case if fact.inputs)  # One with no inputs is the same in every call.
    return {fact for fact in facts if fact.kind == "other" or (fact.subject[1:] and not fact.holds)}


def _prints_count(trial: Trial, call: Values, name: str) -> bool:
    """Whether one more item changes the text without making it longer, as it does with ``docs|length``."""
    if not isinstance(call[name], list):
        return False
    text, longer = (trial.text(_varied(call, name, _MARKED, items)) or "" for items in (_ITEMS, _ITEMS + 1))
    return text != longer and len(text) == len(longer)


def _marks(text: str | None) -> int:
    return (text or "").count(str(_MARK))


def _varied(call: Values, name: str, values: tuple[str, int], items: int = _ITEMS) -> Values:
    """Return the call with the given text and number in place of those in one input."""
    text, number = values

    def vary(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: vary(member) for key, member in value.items()}
        if isinstance(value, list):
            return [vary(item) for item in value]
        if isinstance(value, str):
            return text if value.startswith(SAMPLE) else value  # A message keeps its role.
        return value if isinstance(value, bool) else type(value)(number)

    varied = vary(call[name])
    return {**call, name: varied * items if isinstance(varied, list) else varied}
