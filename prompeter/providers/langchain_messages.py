"""Reads LangChain's messages, as objects or in any of their dumps, without importing LangChain."""

from typing import Any

from prompeter.providers.turns import Data, malformed

ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "function", "chat": None}
_KINDS = {name: kind for kind in ROLES for name in (kind, f"{'AI' if kind == 'ai' else kind.title()}MessageChunk")}


def from_langchain(data: Data, place: str) -> Data | None:
    """Return a LangChain message as one of OpenAI's chat API, with its parts as they are. Return None for others."""
    if not isinstance(fields := data.get("kwargs" if data.get("type") == "constructor" else "data", data), dict):
        return None
    name = fields.get("type", data.get("type"))
    if not isinstance(name, str) or (kind := _KINDS.get(name)) is None or "content" not in fields:
        return None
    if fields.get("invalid_tool_calls"):
        raise malformed(f"{place}.invalid_tool_calls[0]", "is a call whose arguments LangChain could not read")
    extra = fields.get("additional_kwargs", {})
    message = {
        key: extra[key] for key in ("name", "cache_control", "refusal", "function_call", "audio") if key in extra
    }
    message |= {key: fields[key] for key in ("content", "name", "tool_call_id") if key in fields}
    message["role"] = extra.get("__openai_role__") or ROLES[kind] or fields.get("role")
    if fields.get("status") == "error":
        message["is_error"] = True
    calls = {call.get("id"): call | {"type": "tool_call"} for call in fields.get("tool_calls", ())}
    has_calls = bool(calls)
    if isinstance(message["content"], list):
        message["content"] = _blocks(message["content"], calls)
    message["tool_calls"] = list(calls.values()) if has_calls else extra.get("tool_calls", [])
    return message


def _blocks(content: list[Any], calls: dict[Any, Data]) -> list[Any]:
    """Give back the providers' own blocks. A call that the content holds too is taken out of `calls`."""
    blocks: list[Any] = []
    for block in content:
        match block:
            case {"type": "non_standard", "value": value}:
                block = value
            case {"type": "tool_use", "id": call_id} if call_id in calls:
                block = block | {"input": calls.pop(call_id)["args"]}  # A streamed block has no input.
            case {"type": "tool_call" | "tool_call_chunk", "id": call_id} if call_id in calls:
                block = calls.pop(call_id) | {"extras": block.get("extras", {})}
            case {"type": "function_call" | "custom_tool_call", "call_id": call_id}:
                calls.pop(call_id, None)
            case {"type": "reasoning", "extras": {"signature": signature}}:
                block = {"type": "thinking", "thinking": block.get("reasoning", ""), "signature": signature}
            case {"type": "reasoning", "id": item_id} if "summary" not in block:
                summary = [{"type": "summary_text", "text": block["reasoning"]}] if block.get("reasoning") else []
                given = block | block.get("extras", {})
                item = {key: given[key] for key in ("type", "id", "encrypted_content") if key in given}
                if blocks and isinstance(blocks[-1], dict) and blocks[-1].get("id") == item_id:
                    # LangChain makes a block of each paragraph.
                    item, summary = blocks[-1] | item, blocks.pop()["summary"] + summary
                block = item | {"summary": summary}
        blocks.append(block)
    return blocks
