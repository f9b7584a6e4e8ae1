"""Finds the stored messages that no provider would take, whatever the inputs are."""

import json
from collections.abc import Iterator
from typing import Any

from prompeter.errors import Field, Problem, did_you_mean
from prompeter.providers.apis import APIS
from prompeter.render.arguments import ends_in_quotes, is_arguments
from prompeter.review.sample_messages import USER, refusal, sample_parts
from prompeter.templates.base import Template
from prompeter.templates.messages import ChatMessage
from prompeter.templates.text import ChatTemplate, TextTemplate

_NEEDS_ID = "a message of the role 'tool' needs the 'tool_call_id' of the call that it answers."


def message_failures(model: Template) -> Iterator[Problem]:
    if isinstance(model, TextTemplate) and model.role == "tool":
        yield _problem(f"{_NEEDS_ID} Write a chat.", ("role",))
    if not isinstance(model, ChatTemplate):
        return
    yield from _exchange_failures(model.messages)
    for field, message in sample_parts(model):
        if all(refusal(api, [message, USER]) for api in APIS):
            kind, role = message["content"][0]["type"], message["role"]
            yield _problem(f"no API takes this part of type {kind!r} in a message of the role {role!r}.", field)
    for field, parsed in model.parsed().items():
        if is_arguments(field) and (literals := _literals(parsed)) and not _can_be_an_object(literals):
            yield _problem("""this never gives a JSON object. Write, for example, '{"id": 7}', or a mapping.""", field)


def _problem(message: str, field: Field) -> Problem:
    return Problem(message, field, code="always_fails")


def _exchange_failures(messages: list[ChatMessage]) -> Iterator[Problem]:
    """Each call is followed by its result. A history may hold either of the two, and a caller may add the last."""
    waiting: dict[str, Field] = {}
    follows_history = False
    for index, message in enumerate(messages):
        field: Field = ("messages", index)
        if message.role == "tool":
            if message.tool_call_id is None:
                yield _problem(_NEEDS_ID, field)
            elif not waiting.pop(message.tool_call_id, None) and not follows_history:
                hint = did_you_mean(message.tool_call_id, waiting, "Put the assistant's call just before its result.")
                yield _problem(f"no open call has the id {message.tool_call_id!r}.{hint}", (*field, "tool_call_id"))
            continue
        follows_history = message.placeholder is not None
        for call_id, place in () if follows_history else waiting.items():
            yield _problem(f"the call {call_id!r} has no result. Follow it with a message of the role 'tool'.", place)
        waiting = {call.id: (*field, "tool_calls", at) for at, call in enumerate(message.tool_calls or ())}


def _literals(parsed: Any) -> list[str] | None:
    """Return the texts around the values, or None if what is printed depends on a statement or a condition."""
    if isinstance(parsed, list):
        return parsed[::2]
    from jinja2 import nodes

    literals = [""]
    for statement in parsed.tree.body:
        if not isinstance(statement, nodes.Output):
            return None
        for part in statement.nodes:
            if isinstance(part, nodes.Const | nodes.CondExpr):
                return None
            if isinstance(part, nodes.TemplateData):
                literals[-1] += part.data
            else:
                literals.append("")
    return literals


def _can_be_an_object(literals: list[str]) -> bool:
    """Try a plausible value in each gap: a key before a colon, an object for the whole, and otherwise a number."""
    text, in_quotes = literals[0], ends_in_quotes(literals[0], False)
    for literal in literals[1:]:
        value = "" if in_quotes else '"a"' if literal.lstrip().startswith(":") else "1" if text.strip() else "{}"
        text, in_quotes = text + value + literal, ends_in_quotes(literal, in_quotes)
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
