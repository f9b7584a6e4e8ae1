"""Puts other tools' model settings into the words of OpenAI's chat API."""

import re
from typing import Any

from prompeter.files.yaml_reader import resolve
from prompeter.importers.fields import Fields

_SETTINGS = frozenset(
    (
        *("model", "temperature", "top_p", "top_k", "max_tokens", "max_completion_tokens", "stop", "seed", "n"),
        *("frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs"),
        *("response_format", "tools", "tool_choice", "parallel_tool_calls"),
        *("reasoning_effort", "verbosity", "thinking", "service_tier", "store", "user"),
    )
)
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
        value = resolve(fields.raw(key), str) if name in ("model", "stop", "user") else fields.data(key)
        if value not in ("", [], {}):
            config[name] = {"type": value} if name == "response_format" and isinstance(value, str) else value
    return config


def schema_format(schema: dict[str, Any], name: str = "response", **options: Any) -> dict[str, Any]:
    """Return the `response_format` that asks for a reply in a JSON Schema."""
    return {"type": "json_schema", "json_schema": {"name": name, **options, "schema": schema}}
