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
from prompeter.render.jinja.source import descendants
from prompeter.render.renderer import Interface
from prompeter.render.values import Values
from prompeter.review.branch_values import branch_choices, conditions_in, jinja_nodes, with_values
from prompeter.review.samples import SAMPLE, Trial, sample_calls, sparse_calls

# The mark is a short number, so that it survives filters such as `upper`, `truncate` and `int`.
_MARK = 731
_MARKED = (str(_MARK), _MARK)
_OTHER = ("Another text, which has more words\nand a second line.", 46)
_ITEMS = 3  # A template may skip the first item or the last.
_NAME_IN_BRACES = re.compile(r"\{ ?[^\W\d][\w.]* ?\}")


class ShownValues:
    """Compares where two versions show the values of their inputs."""

    def __init__(self, old: LinkedTemplate, new: LinkedTemplate) -> None:
        self._old, self._new = old, new
        self._before, self._after = Trial(old), Trial(new)
        self._choices = branch_choices(old, new)
        self._typos = _names_in_braces(new) - _names_in_braces(old)
        known = set(map(repr, conditions_in(old)))
        self._has_new_comparison = any(_compares(test) and repr(test) not in known for test in conditions_in(new))
        """A new comparison may be one that no made-up call meets, or that every real call does."""

    def loss(self, name: str) -> str | None:
        """Return None if an input's value is not lost, or else what follows "no longer reaches the model"."""
        old, new = self._old.interface, self._new.interface
        needs_typo = self._has_new_comparison and not _hard_conditions(new, name) <= _hard_conditions(old, name)
        if needs_typo and not self._typos:
            return None
        samples = list(sample_calls(old, new, name))
        described = [*sparse_calls(old, samples[0], name).items(), *(("", call) for call in samples)]
        lost, still_shows = None, False
        for choice, (description, call) in product(self._choices, described):
            calls = [with_values(_varied(call, name, values), choice) for values in (_MARKED, _OTHER)]
            text, other = after = list(map(self._after.text, calls))
            if self._typos and (typo := self._typo_in_its_place(name, calls, after)):
                return f", and {typo} is plain text"
            if text != other or _prints_count(self._after, with_values(call, choice), name):
                still_shows = True
            # A render that fails proves nothing either way.
            elif lost is None and text is not None and _times_shown(*map(self._before.text, calls)) > 0:
                lost = f" in a call with {description}" if description else " in some calls"
        if lost is None or needs_typo or (still_shows and self._has_new_comparison):
            return None
        return lost if still_shows else ""

    def _typo_in_its_place(self, name: str, calls: list[Values], after: list[str | None]) -> str | None:
        """Return a name in braces that shows more often than before, if the value shows less often.

        The input may still show elsewhere, as in ``{{ user.name }} {user.email}``. The braces must then name it or
        one of the template's own variables, so that the likes of ``Reply as {answer}`` are not taken for a typo.
        """
        before = list(map(self._before.text, calls))
        if _times_shown(*after) >= _times_shown(*before):
            return None
        own = (node.name for node in jinja_nodes(self._old) if isinstance(node, nodes.Name) and node.ctx != "load")
        names, old_text, new_text = {name, *own}, before[0] or "", after[0] or ""
        typos = (typo for typo in self._typos if after[0] == after[1] or typo.strip("{ }").partition(".")[0] in names)
        return next((typo for typo in typos if new_text.count(typo) > old_text.count(typo)), None)


def _compares(test: nodes.Node) -> bool:
    """Whether a condition asks more than whether values are passed and not empty."""
    return any(
        isinstance(part, nodes.Compare | nodes.Call)
        or (isinstance(part, nodes.Filter | nodes.Test) and part.name not in ("d", "default", "defined", "undefined"))
        for part in descendants(test)
    )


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


def _times_shown(marked: str | None, other: str | None) -> int:
    """Count the marks in a render with the marked value, less those that the template itself holds."""
    return (marked or "").count(str(_MARK)) - (other or "").count(str(_MARK))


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
