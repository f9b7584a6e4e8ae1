"""The gate's rules about providers: a request that can be made today must still be possible."""

from collections.abc import Iterator
from typing import Any

from prompeter.errors import RenderError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.requests import Settings, translate
from prompeter.render.values import Message, copy_containers
from prompeter.review.reasons import Reason
from prompeter.review.replies import PROVIDERS, response_schema, settings_for, tool_name, tools_in
from prompeter.templates.text import ChatTemplate, TextTemplate

_USER = {"role": "user", "content": "Hi"}


def request_changes(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Reason]:
    """Name each provider that takes the old version's messages and settings, and not the new one's."""
    before, after = old.model.config, new.model.config
    for provider in PROVIDERS:
        if settings_for(before, provider).get("model") and not settings_for(after, provider).get("model"):
            yield Reason("model_removed", "config.model", "config lost its 'model', without which a request is refused")
        if not _can_send(provider, before):
            continue
        if not _can_send(provider, after):
            yield Reason("provider_lost", "config", f"the config can no longer be sent to {provider}")
        for history in ([], [_USER]):
            was, now = (_outline(template, old, history) for template in (old, new))
            if was != now and _takes(provider, was) and not _takes(provider, now):
                roles = ", ".join(dict.fromkeys(message["role"] for message in now)) or "none"
                yield Reason("provider_lost", "messages", f"{provider} no longer takes the messages (roles: {roles})")
                break


def provider_notes(old: LinkedTemplate | None, new: LinkedTemplate) -> list[Reason]:
    """Name each part of the config that only one provider gets, unless that was so before. The gate lets these pass."""
    known = set(_one_sided(old.model.config if old else {}))
    return [note for note in _one_sided(new.model.config) if note not in known]


def _one_sided(config: Settings) -> Iterator[Reason]:
    takers = {
        "response_format": [p for p in PROVIDERS if response_schema(settings_for(config, p))],
        "tools": [p for p in PROVIDERS if tools_in(settings_for(config, p))],
    }
    for key, value in config.items():
        if key not in PROVIDERS and not takers.get(key):
            takers[key] = [p for p in PROVIDERS if try_request(p, {key: value}) != try_request(p, {})]
    for key, providers in takers.items():
        if len(providers) == 1:
            yield Reason("one_provider", f"config.{key}", f"only {providers[0]} gets {key!r}")


def try_request(provider: str, config: Settings, messages: list[Message] | None = None) -> Settings | None:
    """Return what `Prompt.request` makes of these settings and messages, or None if it refuses them."""
    try:
        return translate(provider, copy_containers(config), [_USER] if messages is None else messages, "")[0]
    except RenderError:
        return None


def _can_send(provider: str, config: Settings) -> bool:
    """Whether a request can be built, and offers the tool that it tells the model to call."""
    if not config:
        return True
    settings = settings_for(config, provider)
    choice = settings.get("tool_choice")
    forced = isinstance(choice, dict) and choice.get("type") in ("tool", "function")
    return try_request(provider, config) is not None and (not forced or tool_name(choice) in tools_in(settings))


def _takes(provider: str, messages: list[Message]) -> bool:
    answers_no_call = any(message["role"] == "tool" and "tool_call_id" not in message for message in messages)
    return bool(messages) and not answers_no_call and try_request(provider, {}, messages) is not None


def _outline(template: LinkedTemplate, current: LinkedTemplate, history: list[Message]) -> list[Message]:
    """Return a template's messages without their wording, for a caller of `current` who passes `history`."""
    model = template.model
    if not isinstance(model, ChatTemplate):  # A section template always ends in a user's question.
        return [{**_USER, "role": model.role} if isinstance(model, TextTemplate) else _USER]
    messages: list[Message] = []
    for message in model.messages:
        if message.placeholder is None:
            messages.append({**_USER, "role": message.role})
        elif message.placeholder in current.interface.inputs:
            messages += history
        else:
            messages += _stored_turns(template.interface.inputs[message.placeholder].default)
    return messages


def _stored_turns(default: Any) -> list[Message]:
    turns = default if isinstance(default, list) else []
    return [turn for turn in turns if isinstance(turn, dict) and isinstance(turn.get("role"), str)]
