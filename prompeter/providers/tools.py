"""Translates tools and the choice among them. One that cannot be translated raises ValueError."""

import re
from typing import Any

from prompeter.errors import brief
from prompeter.providers.apis import ANTHROPIC, CHAT, RESPONSES, Api, Settings
from prompeter.providers.schemas import for_anthropic, for_strict_mode

_ANTHROPIC_BUILT_IN = re.compile(r".*_\d{8}|tool_search_tool_\w+|mcp_toolset")


def tools_for(api: Api, tools: Any) -> list[Settings]:
    if not isinstance(tools, list):
        raise ValueError(f"it must be a list, not {brief(tools)}")
    return [_tool(api, tool) for tool in tools]


def _tool(api: Api, tool: Any) -> Settings:
    if not isinstance(tool, dict):
        raise ValueError(f"a tool is a mapping with a name, not {brief(tool)}")
    kind = tool.get("type", "function")
    if kind == "function" or (kind == "custom" and "input_schema" in tool):
        return _function(api, tool)
    if kind == "custom" and api != ANTHROPIC:
        return _custom(api, tool)
    if api != (ANTHROPIC if _ANTHROPIC_BUILT_IN.fullmatch(kind) else RESPONSES):
        raise ValueError(f"it has no tool of type {brief(kind)}. Put that tool under its own provider's key")
    return tool


def _function(api: Api, tool: Settings) -> Settings:
    written_for = CHAT if "function" in tool else ANTHROPIC if "input_schema" in tool else RESPONSES
    given = {key: value for key, value in tool.get("function", tool).items() if value is not None}
    if not isinstance(given.get("name"), str):
        raise ValueError(f"the tool {brief(tool)} has no name")
    schema = given.get("parameters", given.get("input_schema"))
    if schema is not None and not isinstance(schema, dict):
        raise ValueError(f"the parameters of {given['name']!r} must be a JSON Schema")
    kept = [key for key in given if api == written_for or key in ("name", "description", "strict")]
    function = {key: given[key] for key in kept if key not in ("type", "parameters", "input_schema", "cache_control")}
    if schema and given.get("strict") and (api == ANTHROPIC) != (written_for == ANTHROPIC):
        # Each provider is strict about other things.
        schema = for_anthropic(_as_parameters(schema)) if api == ANTHROPIC else for_strict_mode(schema)
    if api == CHAT:
        return {"type": "function", "function": function if schema is None else function | {"parameters": schema}}
    schema = {"type": "object"} | (schema or {"properties": {}})
    if api == RESPONSES:  # This API is strict unless it is told otherwise, and the others are not.
        return {"type": "function", **function, "parameters": schema, "strict": function.get("strict", False)}
    mark = tool.get("cache_control") or given.get("cache_control")
    return function | {"input_schema": schema} | ({"cache_control": mark} if mark else {})


def _as_parameters(schema: Settings) -> Settings:
    """A bare ``{type: object}`` is a tool with no parameters, not one with free keys."""
    return schema | {"properties": {}} if schema == {"type": "object"} else schema


def _custom(api: Api, tool: Settings) -> Settings:
    """Translate a tool that takes free text, which both of OpenAI's APIs have."""
    if ("custom" in tool) == (api == CHAT):
        return tool
    given = tool.get("custom", tool)
    custom = {key: given[key] for key in ("name", "description", "format") if key in given}
    if (form := custom.get("format", {})).get("type") == "grammar":
        grammar = {key: form.get("grammar", form)[key] for key in ("definition", "syntax")}
        custom["format"] = {"type": "grammar", **({"grammar": grammar} if api == CHAT else grammar)}
    return _wrapped(api, "custom", custom)


def _wrapped(api: Api, kind: str, fields: Settings) -> Settings:
    return {"type": kind, kind: fields} if api == CHAT else {"type": kind, **fields}


def choice_for(api: Api, choice: Any) -> Any:
    match choice:
        case ("auto" | "none" | "required" | "any" as mode) | {"type": "auto" | "none" | "any" as mode}:
            if api == ANTHROPIC:
                return {"type": "any" if mode == "required" else mode}
            return "required" if mode == "any" else mode
        case {"type": "function" | "tool" | "custom" as kind} if name := choice.get(kind, choice).get("name"):
            if api == ANTHROPIC:
                return {"type": "tool", "name": name}
            return _wrapped(api, "custom" if kind == "custom" else "function", {"name": name})
        case {"type": "allowed_tools"} if api != ANTHROPIC:
            allowed = choice.get("allowed_tools", choice)
            tools = [choice_for(api, tool) for tool in allowed["tools"]]
            return _wrapped(api, "allowed_tools", {"mode": allowed["mode"], "tools": tools})
        case {"type": str(kind)} if api == RESPONSES and kind not in ("function", "tool", "custom"):
            return choice
    raise ValueError(f"it has no such choice as {brief(choice)}")


def tool_name(tool: Any) -> str:
    """Return the name in a tool or in a choice of one. A provider's built-in tool may have only a type."""
    if not isinstance(tool, dict):
        return str(tool)
    return str(tool_definition(tool).get("name") or tool.get("server_label") or tool.get("type"))


def tool_definition(tool: Any) -> Settings:
    """Return the mapping that holds a tool's name and parameters."""
    if not isinstance(tool, dict):
        return {}
    inner = tool.get("function") or tool.get("custom")
    return inner if isinstance(inner, dict) else tool
