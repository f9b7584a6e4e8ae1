"""Copies an SDK's object, or a dump of one, as the plain data that may be sent back to its API."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from prompeter.render.values import copy_containers

# What the SDKs' helpers and streams add to a reply, and what only a reply may hold.
_NEVER_SENT = frozenset({"parsed", "parsed_arguments", "parsed_output", "partial_json", "created_by"})
_NEVER_SENT |= {"artifact", "response_metadata", "usage_metadata"}  # LangChain's
_FREE_FORM = frozenset({"input", "args", "arguments", "input_schema", "parameters"})
_DOCUMENT_CITATIONS = ("char_location", "page_location", "content_block_location")
_REQUIRED_NULLS = {
    **dict.fromkeys(_DOCUMENT_CITATIONS, ("document_title",)),
    "web_search_result_location": ("title",),
    "search_result_location": ("title",),
    "code_interpreter_call": ("code", "outputs"),
    "image_generation_call": ("result",),
}


def plain_data(value: Any) -> Any:
    """Return a copy without empty fields. A tool's own data, in which null means something, is copied whole."""
    if type(value) is not dict:
        if isinstance(value, (list, tuple)):
            return [plain_data(member) for member in value]
        if not isinstance(value, (BaseModel, Mapping)):
            return value
        value = dict(value)
    data: dict[str, Any] = {}
    for key, member in value.items():
        if type(member) is str:
            if key not in _NEVER_SENT:
                data[key] = member
        elif member is not None and key not in _NEVER_SENT:
            # `async` is a keyword of Python, so the SDK's objects spell it with an underscore.
            data["async" if key == "async_" else key] = (copy_containers if key in _FREE_FORM else plain_data)(member)
    if type(kind := data.get("type")) is str and kind in _REQUIRED_NULLS:
        data = dict.fromkeys(_REQUIRED_NULLS[kind]) | data
        if kind in _DOCUMENT_CITATIONS:
            data.pop("file_id", None)
    return data
