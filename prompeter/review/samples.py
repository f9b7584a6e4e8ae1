"""Makes up calls and renders them, for the questions that reading a template cannot answer."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from prompeter.errors import PrompeterError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.conditions import EACH, Path, by_first_key
from prompeter.render.renderer import Interface
from prompeter.render.values import Values, copy_containers

MOST_INPUTS_TRIED = 50  # Each takes several renders, so further inputs are judged without any.
SAMPLE = "sample"
"""How each made-up text starts."""

_SCALARS = {"integer": 2, "number": 2.5, "boolean": True}
EMPTY = {"integer": 0, "number": 0, "boolean": False, "list": [], "object": {}}
# This passes as a message, as a piece of context and as an example.
_ITEM = {"role": "user", **dict.fromkeys(("content", "text", "question", "answer"), SAMPLE)}


class Trial:
    """Renders one version with made-up inputs. The application's own filters are never run on those."""

    def __init__(self, template: LinkedTemplate) -> None:
        self._template = template
        self._stopped: PrompeterError | None = None

    def render(self, call: Values) -> str | PrompeterError:
        """Return the text, or the error that the call would raise."""
        if self._template.interface.filters:
            return PrompeterError("this needs the application's filters.")
        try:
            return self._stopped or self._template.renderer.text(copy_containers(call))
        except PrompeterError as error:
            if error.code == "limit_exceeded":  # Reaching a limit can take seconds, so there is no second try.
                self._stopped = error
            return error

    def text(self, call: Values) -> str | None:
        """Return the text, or None if the call fails."""
        text = self.render(call)
        return text if isinstance(text, str) else None

    def depends_on(self, name: str, call: Values) -> bool:
        """Whether a call works, and gives another result without the input `name`."""
        text = self.render(call)
        return isinstance(text, str) and text != self.render(without(call, name))


def sample_text(name: str) -> str:
    """Return the text that stands for an input. It is odd enough to be recognised in the output."""
    return f"{SAMPLE}-{name}-7c1e"


def without(call: Values, name: str) -> Values:
    return {key: value for key, value in call.items() if key != name}


def full_call(interface: Interface, paths: Iterable[Path]) -> dict[str, Any]:
    """Return a call that passes every input, with the keys in `paths`."""
    below = by_first_key(paths)
    return {key: _sample(below.get(key, []), spec.type, sample_text(key)) for key, spec in interface.inputs.items()}


def sparse_calls(interface: Interface, full: Values, kept: str | None = None) -> dict[str, Values]:
    """Return the plainest calls by their descriptions, as far as they differ. The input `kept` stays as in `full`."""
    required = {key: value for key, value in full.items() if key == kept or interface.inputs[key].required}
    emptied: Values = {key: [] if key != kept and isinstance(value, list) else value for key, value in full.items()}
    calls = {"only the required inputs": required, "empty lists": emptied}
    return {description: call for description, call in calls.items() if call != full}


def sample_calls(old: Interface, new: Interface, name: str) -> Iterator[Values]:
    """Yield calls that today's callers could make, which pass `name` and take different branches to it."""
    yield (full := full_call(old, [*old.needs, *new.needs]))
    seen = [full]
    cases = [case for side in (old, new) for case in sorted(side.needs.get((name,), ()), key=sorted)]
    # Where `name` is read only if another input is true, the call in which that one is false matters too.
    opposites = [{fact._replace(holds=False)} for case in cases for fact in sorted(case) if fact.kind == "true"]
    for case in chain(cases, opposites):
        call = dict(full)
        for kind, (key, *below), holds in sorted(case):
            if holds or below or key == name or key not in call:
                continue
            if kind == "defined":
                del call[key]
            elif kind == "true":
                call[key] = EMPTY.get(old.inputs[key].type or "", "")
        if call not in seen:
            seen.append(call)
            yield call


def _sample(paths: list[Path], declared: str | None, text: str) -> Any:
    """Return a value of the declared type that holds the keys in `paths`."""
    if declared == "string":
        return text
    if declared in _SCALARS:
        return _SCALARS[declared]
    members = {key: _sample(rest, None, text) for key, rest in by_first_key(paths).items()}
    if declared == "list" or (EACH in members and declared is None):
        return [members.get(EACH, _ITEM)]
    return members or ({"key": text} if declared == "object" else text)
