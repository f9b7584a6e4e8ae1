"""Puts other tools' model settings into the words of OpenAI's chat API."""

import re
from typing import Any

from prompeter.errors import brief
from prompeter.files.yaml_reader import resolve, scalar
from prompeter.importers.fields import Fields

_COUNTS = ("max_tokens", "max_completion_tokens", "top_k", "seed", "n", "top_logprobs")
NUMBERS = ("temperature", "top_p", "frequency_penalty", "presence_penalty", *_COUNTS)
_TEXTS = ("model", "stop", "user", "reasoning_effort", "verbosity", "service_tier")
_DATA = (
    "response_format",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "logit_bias",
    "logprobs",
    "thinking",
    "store",
)
_SETTINGS = (*_TEXTS, *NUMBERS, *_DATA)
_SYNONYMS = {
    **dict.fromkeys(("model_id", "ai_model_id", "model_name"), "model"),
    **dict.fromkeys(("max_output_tokens", "max_tokens_to_sample"), "max_tokens"),
    **dict.fromkeys(("candidate_count", "number_of_responses", "results_per_prompt"), "n"),
    "stop_sequences": "stop",
    "token_selection_biases": "logit_bias",
    "allow_multiple_tool_calls": "parallel_tool_calls",
}


def take_settings(fields: Fields) -> dict[str, Any]:
    """Take the settings that have a counterpart. The others stay in `fields`, to be reported as unread."""
    config: dict[str, Any] = {}
    for key in fields:
        snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
        if (name := _SYNONYMS.get(snake_case, snake_case)) not in _SETTINGS or name in config:
            continue
        if (value := _value(fields, key, name)) not in ("", [], {}):
            config[name] = {"type": value} if name == "response_format" and isinstance(value, str) else value
    return {name: config[name] for name in _SETTINGS if name in config}  # So moving a line changes no digest.


def _value(fields: Fields, key: str, name: str) -> Any:
    if name not in NUMBERS:
        return resolve(fields.raw(key), str) if name in _TEXTS else fields.data(key)
    number = scalar(value.strip()) if isinstance(value := fields.data(key), str) else value
    if type(number) not in (int, float):
        raise fields.error(f"must be a number, not {brief(value)}.", key)
    return int(number) if name in _COUNTS and isinstance(number, float) and number.is_integer() else number


def schema_format(schema: dict[str, Any], name: str = "response", **options: Any) -> dict[str, Any]:
    """Return the `response_format` that asks for a reply in a JSON Schema."""
    return {"type": "json_schema", "json_schema": {"name": name, **options, "schema": schema}}
