"""Renders a prompt for the page, with stand-ins for the inputs that it is not given."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from prompeter.errors import PrompeterError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.render.conditions import EACH, Path, by_first_key
from prompeter.render.values import Values, copy_containers
from prompeter.review.cases import prompt_failures
from prompeter.server.web.plain_words import explained, sentence
from prompeter.server.web.wording import message_text
from prompeter.templates.cases import CaseData
from prompeter.templates.text import ChatTemplate

LONGEST = 20_000
"""The characters of a text that a screen shows before it offers the rest."""

_SCALARS = {"integer": 1, "number": 1, "boolean": True}


class Preview(NamedTuple):
    messages: list[tuple[str, str]]
    """The role and the text of each."""
    stand_ins: list[str]
    """The inputs that were made up."""
    failures: list[str]
    is_cut: bool = False


def preview(template: LinkedTemplate, case: CaseData | None, longest: int | None = LONGEST) -> Preview:
    given = case.get("inputs", {}) if case else {}
    missing = [name for name, spec in template.interface.inputs.items() if spec.required and name not in given]
    try:
        try:
            messages, missing = _messages(template, given), []
        except PrompeterError as error:
            if error.code != "missing_input":
                raise
            messages = _messages(template, {name: made_up(template, name, "{{{}}}".format) for name in missing} | given)
    except PrompeterError as error:
        return _without_inputs(template, error, case, longest)
    failures = prompt_failures(template, case) if case and "prompt" in case and not missing else []
    return _cut(Preview(messages, missing, list(map(sentence, failures))), longest)


def _without_inputs(
    template: LinkedTemplate, error: PrompeterError, case: CaseData | None, longest: int | None
) -> Preview:
    """A stand-in may not suit its use, as in a sum. The template's own preview copes with more, but has no roles."""
    if template.interface.filters:
        needed = ", ".join(template.interface.filters)
        return Preview([], [], [f"Only the application can fill this prompt in, since it needs its filters: {needed}."])
    try:
        if case is None:
            return _cut(
                Preview([("prompt", template.renderer.preview())], list(template.interface.inputs), []), longest
            )
    except PrompeterError:
        pass
    error.message = error.message.removeprefix(f"{template.ref}: ")
    return Preview([], [], [explained(error)])


def _messages(template: LinkedTemplate, values: Values) -> list[tuple[str, str]]:
    messages = Prompt(template).render_messages(**copy_containers(values))
    return [(str(message.get("role")), message_text(message)) for message in messages]


def _cut(whole: Preview, room: int | None) -> Preview:
    for index, (role, text) in enumerate(whole.messages if room else ()):
        assert room is not None
        if len(text) > room:
            return whole._replace(messages=[*whole.messages[:index], (role, f"{text[: max(room, 0)]}…")], is_cut=True)
        room -= len(text) + 50
    return whole


def made_up(template: LinkedTemplate, name: str, text: Callable[[str], str] = lambda _: "") -> Any:
    """Return a value of the shape that a template reads, in which `text` gives each text from the name of its place."""
    spec, model = template.interface.inputs[name], template.model
    paths = [path[1:] for path in template.interface.needs if path[0] == name]
    if isinstance(model, ChatTemplate) and any(message.placeholder == name for message in model.messages):
        return [{"role": "user", "content": text(name)}]
    if model.kind == "sections" and spec.type == "list":
        own = ("question", "answer") if name == "example_texts" else ("text",) * any(path[1:] for path in paths)
        paths = [*((EACH, key) for key in own), *paths]
    return _shaped(paths, spec.type, name, text)


def _shaped(paths: Iterable[Path], declared: str | None, place: str, text: Callable[[str], str]) -> Any:
    below = by_first_key(paths)
    if declared in _SCALARS:
        return _SCALARS[declared]
    if declared == "list" or (EACH in below and declared is None):
        return [_shaped(below.get(EACH, ()), None, place, text)]
    members = {
        "name" if key == EACH else key: _shaped(rest, None, place if key == EACH else key, text)
        for key, rest in below.items()
    }
    return members if declared == "object" or (members and declared is None) else text(place)


def emptied(value: Any) -> Any:
    """Return a value of the same shape with empty texts, as the next item of a list."""
    if isinstance(value, dict):
        return {key: member if key in ("role", "type") else emptied(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(emptied, value[:1]))
    return "" if isinstance(value, str) else value
