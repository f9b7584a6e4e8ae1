"""The APIs that requests are built for, and the words that each one knows. Tests hold these lists to the SDKs."""

from typing import Any, Literal

Api = Literal["openai", "openai-responses", "anthropic"]
Settings = dict[str, Any]

CHAT: Api = "openai"
RESPONSES: Api = "openai-responses"
ANTHROPIC: Api = "anthropic"
APIS = (CHAT, RESPONSES, ANTHROPIC)

_EVERY_SDK = "model metadata service_tier stream tools tool_choice timeout extra_headers extra_query extra_body"
_OPENAI = f"""
    {_EVERY_SDK} moderation parallel_tool_calls prompt_cache_key prompt_cache_options prompt_cache_retention
    safety_identifier store stream_options temperature top_logprobs top_p user
"""
_WORDS = {
    CHAT: f"""
        {_OPENAI} messages audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens
        max_tokens modalities n prediction presence_penalty reasoning_effort response_format seed stop verbosity
        web_search_options
    """,
    RESPONSES: f"""
        {_OPENAI} input access_programs background background_options context_management conversation image include
        instructions max_output_tokens max_tool_calls previous_response_id prompt reasoning storage_routing text
        truncation
    """,
    ANTHROPIC: f"""
        {_EVERY_SDK} messages cache_control container diagnostics inference_geo max_tokens output_config speed
        stop_sequences system thinking user_profile_id workspace_id
    """,
}
KEYWORDS = {api: frozenset(words.split()) for api, words in _WORDS.items()}
"""The keyword arguments of each SDK's create call."""

ANTHROPIC_SAMPLING = frozenset({"temperature", "top_p", "top_k"})
"""Anthropic's older models take these, but its SDK has no keyword for them."""

SETTINGS = ANTHROPIC_SAMPLING.union(*KEYWORDS.values())

_RESPONSES_ITEMS = (
    "additional_tools",
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "item_reference",
    "mcp_approval_request",
    "mcp_approval_response",
    "mcp_list_tools",
    "program",
    "program_output",
    "reasoning",
    "reasoning_deadline",
    "tool_search_output",
)
_ANTHROPIC_BLOCKS = (
    "browser_state",
    "container_upload",
    "redacted_thinking",
    "search_result",
    "thinking",
    "tool_reference",
)
_LANGCHAIN_BLOCKS = ("tool_call", "invalid_tool_call", "server_tool_call", "server_tool_result")


def is_responses_item(kind: str) -> bool:
    """Whether this is the type of an item, other than a message, in the input of the Responses API."""
    return kind in _RESPONSES_ITEMS or (kind.endswith(("_call", "_call_output")) and kind not in _LANGCHAIN_BLOCKS)


def is_anthropic_block(kind: str) -> bool:
    """Whether this is the type of a content block that has no counterpart outside Anthropic's API."""
    return kind in _ANTHROPIC_BLOCKS or (kind.endswith(("_tool_use", "_tool_result")) and kind not in _LANGCHAIN_BLOCKS)
