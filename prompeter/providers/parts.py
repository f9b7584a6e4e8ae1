"""Reads one part of a message, in the form of any API or of LangChain."""

from base64 import b64encode
from typing import Any, Literal

from prompeter.providers.apis import ANTHROPIC, CHAT, RESPONSES, is_anthropic_block, is_responses_item
from prompeter.providers.turns import Call, Data, Media, Part, Result, Text, malformed
from prompeter.render.values import readable_json

_FREE_TEXT = ("custom", "custom_tool_call")


def read_content(content: Any, place: str) -> list[Part]:
    if isinstance(content, str):
        return [Text(place, {}, None, content)]
    if not isinstance(content, list):
        raise malformed(place, f"must be a text or a list of parts, not {type(content).__name__}")
    return [read_part(part, f"{place}[{index}]") for index, part in enumerate(content)]


def read_part(data: Any, place: str) -> Part:
    if isinstance(data, str):
        return Text(place, {}, None, data)
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise malformed(place, "must be a part such as {'type': 'text', 'text': 'Hi'}")
    data.pop("index", None)  # Streams number the parts.
    try:
        return _read(data, place)
    except KeyError as error:
        raise malformed(place, f"is of type {data['type']!r}, and lacks {error.args[0]!r}") from None
    except (TypeError, AttributeError):
        raise malformed(place, f"does not have the form of the type {data['type']!r}") from None


def read_result(data: Data, place: str) -> Result:
    """Read a message of the role `tool`."""
    if not isinstance(call_id := data.get("tool_call_id"), str) or not call_id:
        raise malformed(place, "has the role 'tool', so it needs the 'tool_call_id' of the call that it answers")
    return Result(place, data, None, call_id, _output(data, "content", place))


def _read(data: Data, place: str) -> Part:
    kind = data["type"]
    match kind:
        case "text" | "input_text" | "output_text":
            return Text(place, data, None, _text(data, "text"))
        case "refusal":
            return Text(place, data, CHAT, _text(data, "refusal"))
        case "function" | "custom":
            return _call(place, data, data[kind], "id", None)
        case "function_call" | "custom_tool_call":
            return _call(place, data, data, "call_id", RESPONSES)
        case "tool_use":
            return Call(place, data, ANTHROPIC, _text(data, "id"), _text(data, "name"), {**data["input"]})
        case "tool_call":
            return Call(place, data, None, _text(data, "id"), _text(data, "name"), {**data["args"]})
        case "tool_result":
            return Result(place, data, ANTHROPIC, _text(data, "tool_use_id"), _output(data, "content", place))
        case "function_call_output" | "custom_tool_call_output":
            return Result(place, data, RESPONSES, _text(data, "call_id"), _output(data, "output", place))
        case "reasoning" if "id" not in data:  # LangChain's own, which no provider has signed
            return Part(place, data, None)
    if media := _media(data, place):
        return _checked(media)
    # Both APIs have compactions, but only Anthropic's hold their summary as content.
    if is_anthropic_block(kind) or kind in ("image", "document") or (kind == "compaction" and "content" in data):
        return Part(place, data, ANTHROPIC)
    is_own = is_responses_item(kind) or kind in ("input_audio", "input_video_reference")
    return Part(place, data, RESPONSES if is_own else None)


def _checked(media: Media) -> Media:
    """Refuse what Jinja prints for None and for bytes, since a provider's own error would not say why."""
    source = media.url or media.file_id
    value = source[:200].rpartition(";base64,")[2] if isinstance(source, str) else ""
    if value in ("", "None"):
        raise malformed(media.place, "has no URL, data or file id")
    if value.startswith(("b'", 'b"')):
        raise malformed(media.place, "was given bytes. Pass base64.b64encode(data).decode()")
    return media


def _text(data: Data, key: str) -> str:
    if not isinstance(text := data[key], str):
        raise TypeError
    return text


def _call(place: str, data: Data, call: Data, id_key: str, api: Any) -> Call:
    is_custom = data["type"] in _FREE_TEXT
    arguments = call["input" if is_custom else "arguments"]
    if not isinstance(arguments, (str, dict)):
        raise TypeError
    return Call(place, data, api, _text(data, id_key), _text(call, "name"), arguments, is_custom)


def arguments_text(call: Call) -> str:
    try:
        return call.arguments if isinstance(call.arguments, str) else readable_json(call.arguments)
    except (TypeError, ValueError) as error:
        raise malformed(call.place, f"has arguments that are not JSON: {error}") from None


def _output(data: Data, key: str, place: str) -> str | list[Part]:
    output = data.get(key, "")
    return output if isinstance(output, str) else read_content(output, f"{place}.{key}")


def _media(data: Data, place: str) -> Media | None:
    kind: Literal["image", "file", "audio"]
    url: str | None
    match data:
        case {"type": "image_url"}:
            image = {"url": data["image_url"]} if isinstance(data["image_url"], str) else data["image_url"]
            return Media(place, data, None, "image", image["url"], detail=image.get("detail"))
        case {"type": "file", "file": file}:
            return Media(place, data, None, "file", _file_url(file), file.get("file_id"), file.get("filename"))
        case {"type": "input_audio", "input_audio": audio}:
            url = _text(audio, "data") and _data_url(f"audio/{audio['format']}", audio["data"])
            return Media(place, data, None, "audio", url)
        case {"type": "input_audio", "audio_url": url}:
            return Media(place, data, RESPONSES, "audio", url)
        case {"type": "input_image"}:
            url, detail = data.get("image_url"), data.setdefault("detail", "auto")
            return Media(place, data, RESPONSES, "image", url, data.get("file_id"), detail=detail)
        case {"type": "input_file"}:
            return Media(place, data, RESPONSES, "file", _file_url(data), data.get("file_id"), data.get("filename"))
        case {"type": "image" | "document", "source": source}:
            # Anthropic's SDK also takes a path or an open file as the data.
            if source["type"] == "content" or not isinstance(source.get("data", ""), str):
                return None
            kind = "image" if data["type"] == "image" else "file"
            url = _source_url(source, source.get("media_type"), source["type"] == "text")
            return Media(place, data, ANTHROPIC, kind, url, source.get("file_id"), data.get("title"))
        case {"type": "image" | "file" | "audio" | "text-plain"}:  # LangChain's, in its old and its new form
            kind = "file" if data["type"] == "text-plain" else data["type"]
            extras = data.get("extras", {}) | data.get("metadata", {}) | data
            source_type = data.get("source_type")
            url = _source_url(data, data.get("mime_type"), "text" in data)
            file_id = data["id"] if source_type == "id" else data.get("file_id")
            return Media(place, extras, None, kind, url, file_id, extras.get("filename"), extras.get("detail"))
    return None


def _file_url(file: Data) -> str | None:
    url: str | None = file.get("file_data") or file.get("file_url")
    if url and url.startswith("JVBER") and ":" not in url:  # the start of a PDF, in base64
        return _data_url("application/pdf", url)
    return url


def _source_url(source: Data, media_type: str | None, is_text: bool) -> str | None:
    if is_text:
        return _data_url("text/plain", b64encode((source.get("text") or source["data"]).encode()).decode())
    if data := source.get("base64") or source.get("data"):
        if not media_type:
            raise KeyError("mime_type")
        return _data_url(media_type, data)
    return source.get("url")


def _data_url(media_type: str, data: str) -> str:
    return data if data.startswith("data:") else f"data:{media_type};base64,{data}"
