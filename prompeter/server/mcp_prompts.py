"""One prompt in MCP's terms: arguments that are strings, and messages of two roles with one part each."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from mcp import types

from prompeter.errors import InvalidArgumentError, RenderError, brief, did_you_mean
from prompeter.files.text_inputs import typed_input
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.providers.parts import read_content
from prompeter.providers.turns import Media, Part, Text
from prompeter.render.inputs import InputSpec
from prompeter.render.values import readable_json, type_of


def described(name: str, prompt: Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=spec.name, description=_explanation(spec), required=_is_required(spec))
        for spec in prompt.inputs.values()
    ]
    description = unwrap(prompt).model.description or None
    return types.Prompt(name=name, title=prompt.name, description=description, arguments=arguments, _meta=_meta(prompt))


def rendered(prompt: Prompt, arguments: Mapping[str, str]) -> types.GetPromptResult:
    messages = list(_messages(prompt.render_messages(**_inputs(prompt, arguments))))
    description = unwrap(prompt).model.description or None
    return types.GetPromptResult(description=description, messages=messages, _meta=_meta(prompt))


def _meta(prompt: Prompt) -> dict[str, Any]:
    facts = {"ref": prompt.ref, "name": prompt.name, "version": prompt.version, "digest": prompt.digest}
    return {f"prompeter/{key}": value for key, value in facts.items()}


def _is_required(spec: InputSpec) -> bool:
    return spec.required and not spec.conditional


def _explanation(spec: InputSpec) -> str | None:
    kind = spec.type or type_of(spec.default) or ("list" if spec.keys and spec.keys[0].startswith("[]") else None)
    kind = kind or ("object" if spec.keys else "string")
    sentences = [
        spec.description,
        "" if kind == "string" else f"A JSON {kind}.",
        "" if spec.default is None else f"Default: {readable_json(spec.default)[:200]}",
    ]
    return " ".join(filter(None, sentences)) or None


def _inputs(prompt: Prompt, arguments: Mapping[str, str]) -> dict[str, Any]:
    """Clients send an empty string for a field that was left blank, so that counts as not passed where it may be."""
    specs = prompt.inputs
    declared = {name for each in unwrap(prompt).lineage() for name in each.model.inputs}
    for name in sorted(arguments.keys() - specs.keys() - declared):
        message = f"{prompt.ref} has no argument {brief(name)}.{did_you_mean(name, specs)}"
        raise InvalidArgumentError(message, code="unknown_input")
    given = {name: text for name, text in arguments.items() if name in specs and (text or _is_required(specs[name]))}
    return {name: typed_input(name, text, specs[name]) for name, text in given.items()}


def _messages(messages: list[dict[str, Any]]) -> Iterator[types.PromptMessage]:
    for index, message in enumerate(messages):
        if message.get("tool_calls") or message["role"] == "tool":
            raise RenderError(f"messages[{index}] is a tool call or its result, which an MCP prompt cannot hold.")
        for part in read_content(message.get("content"), f"messages[{index}].content"):
            role: types.Role = "assistant" if message["role"] == "assistant" else "user"
            yield types.PromptMessage(role=role, content=_content(part))


def _content(part: Part) -> types.ContentBlock:
    """An address is passed on as a link. This server fetches nothing."""
    if isinstance(part, Text):
        return types.TextContent(text=part.text)
    if isinstance(part, Media) and part.is_remote:
        return types.ResourceLink(uri=str(part.url), name=part.filename or part.kind)
    if not isinstance(part, Media) or not part.inline:
        raise RenderError(f"{part.place} is no text, http(s) URL or base64 data, so an MCP prompt cannot hold it.")
    media_type, data = part.inline
    if part.kind == "file":
        uri = f"prompeter://attachment/{quote(part.filename or part.place, safe='')}"
        return types.EmbeddedResource(resource=types.BlobResourceContents(uri=uri, mime_type=media_type, blob=data))
    if part.kind == "audio":
        return types.AudioContent(data=data, mime_type=media_type.replace("audio/mp3", "audio/mpeg"))
    return types.ImageContent(data=data, mime_type=media_type)
