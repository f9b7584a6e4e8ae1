"""Finds an input that a template still mentions, but whose value no longer reaches the model.

``{% if question %}Q: {question}{% endif %}`` is an example. Both versions are rendered with two different values.
If the new version gives the same text for both, the value is lost. That holds whatever filters it passes through.
"""

from typing import Any

from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.renderer import Interface
from prompeter.render.values import Values
from prompeter.review.samples import SAMPLE, Trial, sample_calls

# The mark is a number at the start of the text, so that it survives filters such as `upper` and `truncate`.
_MARK = 731
_MARKED = (f"{_MARK}-sample", _MARK)
_OTHER = ("Another text, which has more words\nand a second line.", 46)
_ITEMS = 3  # A template may skip the first item or the last.


def value_is_lost(old: LinkedTemplate, new: LinkedTemplate, name: str) -> bool:
    """Whether a made-up value shows in a render of `old`, and makes no difference to any render of `new`."""
    if _has_untried_reads(new.interface, name):
        return False
    before, after, lost = Trial(old), Trial(new), False
    for call in sample_calls(old.interface, new.interface, name):
        marked, other = (_varied(call, name, values) for values in (_MARKED, _OTHER))
        text, other_text = after.text(marked), after.text(other)
        if text != other_text or _prints_count(after, call, name):
            return False
        if _marks(before.text(marked)) > _marks(before.text(other)):
            if text is None:
                return False  # A render that fails shows nothing either way.
            lost = True
    return lost


def _has_untried_reads(interface: Interface, name: str) -> bool:
    """Whether an input is read under a condition that no made-up call meets, such as ``mode == 'short'``."""
    cases = (case for path, condition in interface.needs.items() if path[0] == name for case in condition)
    facts = (fact for case in cases for fact in case if fact.inputs)  # One with no inputs is the same in every call.
    return any(fact.kind == "other" or (fact.subject[1:] and not fact.holds) for fact in facts)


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
