"""Finds the settings with which no request can succeed."""

from collections.abc import Callable, Iterator
from typing import Any

from prompeter.errors import Field, Problem, RenderError, brief, did_you_mean
from prompeter.providers.apis import APIS, Api, Settings
from prompeter.providers.config import sections_of
from prompeter.providers.requests import RequestBuilder
from prompeter.providers.tools import tool_name


def _is(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def _is_between(lowest: float, highest: float) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and lowest <= value <= highest


def _is_stop(value: Any) -> bool:
    return all(isinstance(each, str) for each in (value if isinstance(value, list) else [value]))


_FORMS: dict[tuple[str, ...], tuple[Callable[[Any], bool], str]] = {
    ("model", "reasoning_effort", "verbosity", "service_tier", "user", "instructions"): (_is(str), "a text"),
    ("max_tokens", "max_completion_tokens", "max_output_tokens", "n"): (
        lambda value: type(value) is int and value > 0,
        "a whole number above zero",
    ),
    ("seed", "top_k", "top_logprobs"): (_is(int), "a whole number"),
    ("temperature",): (_is_between(0, float("inf")), "a number that is not negative"),
    ("top_p",): (_is_between(0, 1), "a number from 0 to 1"),
    ("frequency_penalty", "presence_penalty"): (_is_between(-2, 2), "a number from -2 to 2"),
    ("stream", "store", "parallel_tool_calls"): (_is(bool), "true or false"),
    ("stop", "stop_sequences"): (_is_stop, "a text or a list of texts"),
    ("system",): (_is(str, list), "a text or a list of text parts"),
    ("tools", "functions"): (_is(list), "a list"),
    ("response_format", "thinking", "reasoning", "text", "output_config", "metadata", "extra_body", *APIS): (
        _is(dict),
        "a mapping",
    ),
}
_FORM_OF = {key: form for keys, form in _FORMS.items() for key in keys}


def config_problems(config: Settings) -> list[Problem]:
    """Return what is wrong with a config, whichever API it is meant for."""
    if not config:
        return []
    if problems := list(_wrong_forms(config, ("config",))):
        return problems
    faults = {api: request_fault(api, config) for api in APIS}
    # A config with a key such as `anthropic:` must work for that API. Any other must work for at least one.
    meant = [[api for api in APIS if key in sections_of(api)] for key in APIS if config.get(key)]
    for apis in meant or [list(APIS)]:
        if all(faults[api] for api in apis) and (fault := faults[apis[0]]) not in problems:
            problems += filter(None, [fault])
    return problems


def _wrong_forms(settings: Settings, field: Field) -> Iterator[Problem]:
    for key, value in settings.items():
        if value is not None and key in _FORM_OF:
            is_right, form = _FORM_OF[key]
            if not is_right(value):
                yield Problem(f"{key!r} must be {form}, not {brief(value)}.", (*field, key), code="invalid_config")
            elif key in APIS:
                yield from _wrong_forms(value, (*field, key))


def request_fault(api: Api, config: Settings) -> Problem | None:
    """Return why an API refuses every request with this config, if it does."""
    try:
        request = RequestBuilder(api, config).build([{"role": "user", "content": "Hi"}])
    except RenderError as error:
        key = error.details.get("setting", "system")
        return Problem(error.message, ("config", *key.split(".")), code="invalid_config")
    tools = request.get("tools")
    names = [tool_name(tool) for tool in tools] if isinstance(tools, list) else []
    match request.get("tool_choice"):
        case {"type": "tool" | "function" | "custom"} as choice if names and (name := tool_name(choice)) not in names:
            message = f"'tool_choice' names {name!r}, which is not among the tools.{did_you_mean(name, names)}"
            return Problem(message, ("config", "tool_choice"), code="invalid_config")
    if twice := next((name for index, name in enumerate(names) if name in names[:index]), None):
        return Problem(f"two tools are named {twice!r}. Rename one.", ("config", "tools"), code="invalid_config")
    return None
