"""Translates a config into the settings of one API."""

from collections.abc import Callable
from typing import Any, NamedTuple

from prompeter.errors import RenderError, brief
from prompeter.providers.apis import (
    ANTHROPIC,
    ANTHROPIC_SAMPLING,
    APIS,
    CHAT,
    KEYWORDS,
    RESPONSES,
    SETTINGS,
    Api,
    Settings,
)
from prompeter.providers.config import FORMAT, GROUPS, SYNONYMS, flat, nested, overlaid, shared_settings
from prompeter.providers.formats import format_for
from prompeter.providers.tools import choice_for, tools_for

DEFAULT_MAX_TOKENS = 4096  # Anthropic requires a value.

# These stand for content that OpenAI keeps, so a request without them would say something else.
_CONTENT = ("conversation", "previous_response_id", "prompt")
_FOREIGN_VALUES: dict[Api, dict[str, tuple[str, ...]]] = {
    CHAT: {"service_tier": ("standard_only", "ultrafast")},
    RESPONSES: {"service_tier": ("standard_only",)},
    ANTHROPIC: {"service_tier": ("default", "flex", "scale", "priority", "fast", "ultrafast")},
}
_MEMBERS: dict[Api, dict[str, tuple[str, ...]]] = {
    CHAT: {"prompt_cache_options": ("mode", "ttl")},
    RESPONSES: {"stream_options": ("include_obfuscation",)},
    ANTHROPIC: {"metadata": ("user_id",)},
}
"""The only members that an API takes of a setting which has more elsewhere."""


class Translation(NamedTuple):
    settings: Settings
    system: Any
    """The config's own system text, which goes before the messages."""
    left_out: list[str]


def translate_settings(api: Api, config: Settings) -> Translation:
    """The result may share parts with `config`."""
    shared, own = shared_settings(config), _section(api, config, api)
    for_openai = _section(api, config, CHAT) if api == RESPONSES else {}
    translator = _Translator(api, overlaid(shared, for_openai), own)
    # What stands under `openai` and is unknown to its chat API is meant for a compatible server.
    translator.translate(keep=for_openai.keys() - KEYWORDS[CHAT])
    system = translator.settings.pop("system", None) if api == CHAT else None
    settings = overlaid(translator.settings, own)
    if api == ANTHROPIC:
        system = settings.pop("system", None)
        _complete_for_anthropic(settings, translator.one_call_at_a_time)
    for key in GROUPS:  # Such a key is left in flat settings only if its value is no mapping.
        if key in settings and key in KEYWORDS[api]:
            raise _refusal(api, key, f"it must be a mapping, not {brief(settings[key])}")
    return Translation(_as_arguments(api, nested(settings)), system, translator.left_out)


def _as_arguments(api: Api, settings: Settings) -> Settings:
    """The SDKs refuse a keyword that they do not know, so all others travel in `extra_body`."""
    extra = settings.pop("extra_body", {})
    extra |= {key: settings.pop(key) for key in list(settings) if key not in KEYWORDS[api]}
    for key in ("messages", "input"):  # These would win over the rendered ones.
        extra.pop(key, None)
        settings.pop(key, None)
    return settings | {"extra_body": extra} if extra else settings


def _root(key: str) -> str:
    return key.partition(".")[0]


def _section(api: Api, config: Settings, key: str) -> Settings:
    section = {} if config.get(key) is None else config[key]
    if not isinstance(section, dict):
        raise _refusal(api, key, f"it must be a mapping of settings, not {brief(section)}")
    return flat(section)


def _refusal(api: Api, key: str, reason: str) -> RenderError:
    return RenderError(
        f"the setting {key!r} cannot be sent to {api}: {reason}.",
        code="invalid_request",
        details={"provider": api, "setting": key, "reason": reason},
    )


class _Translator:
    """Rewords the shared settings, apart from those that the API's `own` replace."""

    def __init__(self, api: Api, settings: Settings, own: Settings) -> None:
        self.api, self.settings = api, overlaid(settings, dict.fromkeys(own))
        self.left_out: list[str] = []
        self.one_call_at_a_time = False
        self._written_as: dict[str, str] = {}

    def translate(self, keep: set[str]) -> None:
        api, settings = self.api, self.settings
        for names in SYNONYMS:
            self._rename(names[APIS.index(api)], *names)
        if api != CHAT:
            self._rename("tools", "functions")
            if isinstance(call := settings.pop("function_call", None), dict | str):
                settings.setdefault("tool_choice", call if isinstance(call, str) else {"type": "function", **call})
        match settings.get("tool_choice"):
            case {"disable_parallel_tool_use": bool(disable)}:
                settings.setdefault("parallel_tool_calls", not disable)
        self._reword("tools", lambda tools: tools_for(api, tools) or None)  # OpenAI refuses an empty list.
        self._reword("tool_choice", lambda choice: choice_for(api, choice))
        self._reword(FORMAT[APIS.index(api)], lambda value: format_for(api, value))
        self._reword("instructions", _as_text)
        if api == ANTHROPIC:
            self._reword("stop_sequences", lambda stop: [stop] if isinstance(stop, str) else stop)
            self.one_call_at_a_time = settings.pop("parallel_tool_calls", True) is False
        self._leave_out(keep)

    def _rename(self, name: str | None, *synonyms: str | None) -> None:
        given = [key for key in dict.fromkeys((name, *synonyms)) if key and key in self.settings]
        if name and given:
            self.settings[name], self._written_as[name] = self.settings[given[0]], given[0]
            for key in given:
                if key != name:
                    del self.settings[key]

    def _reword(self, key: str, reword: Callable[[Any], Any]) -> None:
        if (value := self.settings.get(key)) is None:
            return
        written_as = self._written_as.get(key, key)
        try:
            self.settings[key] = reword(value)
        except ValueError as error:
            raise _refusal(self.api, written_as, str(error)) from None
        except (AttributeError, LookupError, TypeError):  # A config is free JSON, so any part may have any form.
            raise _refusal(self.api, written_as, f"{brief(value)} has a form that no API takes") from None
        if self.settings[key] is None:
            del self.settings[key]
            self.left_out += [written_as] * (value not in ([], {"type": "text"}))  # These two ask for nothing.

    def _leave_out(self, keep: set[str]) -> None:
        api, settings = self.api, self.settings
        known = KEYWORDS[api] | (ANTHROPIC_SAMPLING if api == ANTHROPIC else {"system"})
        for key, value in list(settings.items()):
            if _root(key) in SETTINGS - known and key not in keep:
                if _root(key) in _CONTENT:
                    raise _refusal(api, key, f"only {RESPONSES} has it. Put it under that key")
                self.left_out.append(key)
                del settings[key]
            elif value in _FOREIGN_VALUES[api].get(key, ()):
                self.left_out.append(key)
                del settings[key]
            elif key in _MEMBERS[api] and isinstance(value, dict):
                self.left_out += (f"{key}.{name}" for name in value if name not in _MEMBERS[api][key])
                settings[key] = {name: member for name, member in value.items() if name in _MEMBERS[api][key]} or None


def _as_text(system: Any) -> str:
    return system if isinstance(system, str) else "\n\n".join(block["text"] for block in system)


def _complete_for_anthropic(settings: Settings, one_call_at_a_time: bool) -> None:
    match settings.get("thinking"):
        case {"budget_tokens": int(budget)} if budget >= DEFAULT_MAX_TOKENS:  # Thinking counts against the limit.
            settings.setdefault("max_tokens", budget + DEFAULT_MAX_TOKENS)
    settings.setdefault("max_tokens", DEFAULT_MAX_TOKENS)
    choice = settings.get("tool_choice", {"type": "auto"})
    if one_call_at_a_time and settings.get("tools") and isinstance(choice, dict) and choice.get("type") != "none":
        settings["tool_choice"] = choice | {"disable_parallel_tool_use": choice.get("disable_parallel_tool_use", True)}
