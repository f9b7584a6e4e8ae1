"""The gate's rules about providers: a request that can be made today must still be possible."""

from collections.abc import Iterator
from typing import Any

from prompeter.errors import RenderError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.apis import APIS, Api, Settings
from prompeter.providers.checks import request_fault
from prompeter.providers.requests import RequestBuilder
from prompeter.render.values import Message
from prompeter.review.reasons import Reason
from prompeter.review.replies import named, response_schema, settings_for, tools_in
from prompeter.review.sample_messages import USER, refusal, sample_message, sample_parts
from prompeter.templates.text import ChatTemplate, TextTemplate


def request_changes(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Reason]:
    """Name each provider that takes the old version's messages and settings, and not the new one's."""
    before, after = old.model.config, new.model.config
    outlines = [[_outline(template, old, history) for template in (old, new)] for history in ([], [USER])]
    outlines = [[was, now] for was, now in outlines if was != now or before != after]
    if not outlines:
        return
    if any(settings_for(before, api).get("model") and not settings_for(after, api).get("model") for api in APIS):
        yield Reason("model_removed", "config.model", "config lost its 'model', without which a request is refused")
    served = [api for api in APIS if not request_fault(api, before)]
    faults = {api: fault for api in served if (fault := request_fault(api, after))}
    for api in named(list(faults)):
        reason = faults[api].message.removesuffix(".")
        yield Reason("provider_lost", "config", f"the config can no longer be sent to {api} ({reason})")
    lost = {
        api: why
        for was, now in outlines[::-1]
        for api in served
        if (why := _why_refused(api, now, {} if api in faults else after)) and not _why_refused(api, was, before)
    }
    for api in named([api for api in APIS if api in lost]):
        yield Reason("provider_lost", "messages", f"{api} no longer takes the messages ({lost[api]})")


def provider_notes(old: LinkedTemplate | None, new: LinkedTemplate) -> list[Reason]:
    """Name each setting and part that some provider cannot get, unless that was so before. The gate lets these pass."""
    notes = []
    if old is None or old.model.config != new.model.config:
        known = set(_one_sided_settings(old.model.config if old else {}))
        notes += [note for note in _one_sided_settings(new.model.config) if note not in known]
    known = set(_one_sided_parts(old)) if old else set()
    return notes + [note for note in dict.fromkeys(_one_sided_parts(new)) if note not in known]


def _one_sided_settings(config: Settings) -> Iterator[Reason]:
    takers = {
        "response_format": [api for api in APIS if response_schema(settings_for(config, api))],
        "tools": [api for api in APIS if tools_in(settings_for(config, api))],
    }
    for key, value in config.items():
        if key not in APIS and not takers.get(key):
            takers[key] = [api for api in APIS if _gets(api, key, value)]
    for key, apis in takers.items():
        if len(providers := named(apis)) == 1:
            yield Reason("one_provider", f"config.{key}", f"only {providers[0]} gets {key!r}")


def _gets(api: Api, key: str, value: Any) -> bool:
    try:
        return key not in {name.partition(".")[0] for name in RequestBuilder(api, {key: value}).left_out}
    except RenderError:
        return False


def _one_sided_parts(template: LinkedTemplate) -> Iterator[Reason]:
    for field, message in sample_parts(template.model):
        takers = [api for api in APIS if not refusal(api, [message, USER])]
        if 0 < len(takers) < len(APIS):
            kind, others = message["content"][0]["type"], " and ".join(named([a for a in APIS if a not in takers]))
            note = f"{others} cannot take the part of type {kind!r} in a {message['role']} message"
            yield Reason("one_provider", ".".join(map(str, field)), note)


def _why_refused(api: Api, messages: list[Message], config: Settings) -> str | None:
    if not messages:
        return "roles: none"
    if not (error := refusal(api, messages, config)):
        return None
    return error.details.get("reason") or f"roles: {', '.join(dict.fromkeys(each['role'] for each in messages))}"


def _outline(template: LinkedTemplate, current: LinkedTemplate, history: list[Message]) -> list[Message]:
    """Return a template's messages without their wording, for a caller of `current` who passes `history`."""
    model = template.model
    if not isinstance(model, ChatTemplate):  # A section template always ends in a user's question.
        return [{**USER, "role": model.role} if isinstance(model, TextTemplate) else USER]
    messages: list[Message] = []
    for message in model.messages:
        if message.placeholder is None:
            messages.append(sample_message(message))
        elif message.placeholder in current.interface.inputs:
            messages += history
        else:
            messages += _stored_turns(template.interface.inputs[message.placeholder].default)
    return messages


def _stored_turns(default: Any) -> list[Message]:
    turns = default if isinstance(default, list) else []
    return [turn for turn in turns if isinstance(turn, dict) and isinstance(turn.get("role"), str)]
