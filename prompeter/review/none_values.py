"""The gate's rule about a caller who passes None.

Outside Jinja, None counts as not passed. In Jinja it is a value, which a template may print, test or trip over.
So both versions are rendered with None in each input, and the outcomes are compared.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from prompeter.errors import PrompeterError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.conditions import ALWAYS, EACH
from prompeter.render.values import Values
from prompeter.review.inputs import input_reason, is_jinja
from prompeter.review.reasons import Reason
from prompeter.review.samples import MOST_INPUTS_TRIED, Trial, sample_calls, sample_text, without


class Meaning(Enum):
    """What None does in one input. The values complete the sentence "None ..."."""

    ABSENT = "counts as not passed"
    VALUE = "is a value of its own"
    PRINTED = "is printed as 'None'"
    REFUSED = "is refused"
    FAILS = "makes the render fail"


_WORKING = (Meaning.ABSENT, Meaning.VALUE, Meaning.PRINTED)


class _Outcome(NamedTuple):
    meaning: Meaning
    text: str | None
    """What was rendered from None."""
    reached: bool
    """Whether the call gave another result with None than with a value."""
    shows_value: bool
    """Whether a value other than None is printed."""


def none_changes(old: LinkedTemplate, new: LinkedTemplate, already_reported: Iterable[Reason]) -> Iterator[Reason]:
    """Name each input in which None works today and would mean something else."""
    if not is_jinja(old) and not is_jinja(new):
        return
    reported = {re.split(r"[.\[]", reason.path)[1] for reason in already_reported}
    names = [name for name in old.interface.inputs if name in new.interface.inputs and name not in reported]
    for index, name in enumerate(names):
        calls = sample_calls(old.interface, new.interface, name) if index < MOST_INPUTS_TRIED else ()
        if meaning := _new_meaning(old, new, name, calls):
            yield input_reason("none_changed", (name,), f"None in input {name!r} now {meaning.value}")


def _new_meaning(old: LinkedTemplate, new: LinkedTemplate, name: str, calls: Iterable[Values]) -> Meaning | None:
    from prompeter.review.branch_values import tested_names

    other_syntax = is_jinja(old) != is_jinja(new)
    if not other_syntax and old.interface.needs.get((name, EACH)) == ALWAYS and name not in tested_names(old):
        return None  # Every call goes through its items unguarded, so None works today by accident, if at all.
    observed = False
    for call in calls:
        before = _try_none(Trial(old), name, call)
        if before and before.meaning not in _WORKING:
            observed = True
        elif before and (after := _try_none(Trial(new), name, call)):
            if _breaks(before, after, other_syntax):
                return after.meaning
            observed |= before.reached and after.reached
    if observed or not other_syntax or _by_syntax(old, name) not in _WORKING:
        return None
    return _by_syntax(new, name)


def _breaks(before: _Outcome, after: _Outcome, other_syntax: bool) -> bool:
    if before.meaning == after.meaning or before.text == after.text:
        return False
    if other_syntax or after.meaning == Meaning.REFUSED:
        return True
    # Within Jinja, only a guard that has gone counts, such as that of `{% if tone %}{{ tone }}{% endif %}`.
    # Otherwise every new filter on an input would be refused, since most filters fail on None.
    guarded = before.shows_value and before.meaning != Meaning.PRINTED and "None" not in str(before.text)
    return guarded and after.meaning in (Meaning.PRINTED, Meaning.FAILS)


def _try_none(trial: Trial, name: str, call: Values) -> _Outcome | None:
    """Put None into a call, or return nothing if the call fails even without it."""
    usual = trial.render(call)
    if isinstance(usual, PrompeterError):
        return None
    shows_value = sample_text(name).lower() in usual.lower()
    text = trial.render({**call, name: None})
    if isinstance(text, PrompeterError):
        refused = text.code in ("missing_input", "input_type")
        return _Outcome(Meaning.REFUSED if refused else Meaning.FAILS, None, True, shows_value)
    if text == trial.render(without(call, name)):
        meaning = Meaning.ABSENT
    elif text == trial.render({**call, name: "None"}) and text != trial.render({**call, name: ""}):
        meaning = Meaning.PRINTED  # The second test tells this from a fallback such as `{{ notes or 'None' }}`.
    else:
        meaning = Meaning.VALUE
    return _Outcome(meaning, text, text != usual, shows_value)


def _by_syntax(template: LinkedTemplate, name: str) -> Meaning:
    """Return what None means when nothing is known about the way in which the input is used."""
    spec = template.interface.inputs[name]
    if is_jinja(template):
        return Meaning.REFUSED if spec.type else Meaning.VALUE
    return Meaning.REFUSED if spec.required else Meaning.ABSENT
