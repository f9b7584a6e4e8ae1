"""A model server on loopback that refuses any body which the SDKs' own types do not describe."""

import json
import threading
from collections import abc
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

BODY_TYPES = {
    "/v1/chat/completions": ("openai.types.chat.completion_create_params", "CompletionCreateParamsNonStreaming"),
    "/v1/responses": ("openai.types.responses.response_create_params", "ResponseCreateParamsNonStreaming"),
    "/v1/messages": ("anthropic.types.message_create_params", "MessageCreateParamsNonStreaming"),
}
_OUTPUT_TEXT = {"type": "output_text", "text": "Hello.", "annotations": []}
REPLIES = {
    "/v1/chat/completions": {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hello."}}],
        "usage": {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5},
    },
    "/v1/responses": {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "completed",
        "output": [
            {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [_OUTPUT_TEXT]}
        ],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    },
    "/v1/messages": {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [{"type": "text", "text": "Hello."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 3, "output_tokens": 2},
    },
}


@cache
def fields_of(typed_dict):
    return get_type_hints(typed_dict, include_extras=True)


def faults(value, expected, place="body"):
    """Return each way in which JSON data differs from a type. A key that the type lacks is one."""
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (Annotated, Required, NotRequired):
        return faults(value, arguments[0], place)
    if origin in (Union, UnionType):
        tried = [faults(value, member, place) for member in arguments]
        # The member that fails furthest in is the one that was meant.
        return [] if [] in tried else max(tried, key=lambda found: min(fault.index(":") for fault in found))
    if expected in (object, Any):
        return []
    if origin is Literal:
        return [] if value in arguments else [f"{place}: {value!r} is not one of {arguments}"]
    if is_typeddict(expected) and isinstance(value, dict):
        fields = fields_of(expected)
        found = [
            f"{place}: lacks {key!r}" for key in fields if get_origin(fields[key]) is Required and key not in value
        ]
        found += [f"{place}: has the unknown key {key!r}" for key in value if key not in fields]
        return found + [fault for k in value if k in fields for fault in faults(value[k], fields[k], f"{place}.{k}")]
    if origin in (dict, abc.Mapping) and isinstance(value, dict):
        return [fault for key in value for fault in faults(value[key], arguments[1], f"{place}.{key}")]
    if origin in (list, abc.Iterable, abc.Sequence) and isinstance(value, list):
        return [fault for at, item in enumerate(value) for fault in faults(item, arguments[0], f"{place}[{at}]")]
    if expected in (str, int, float, bool, NoneType) and type(value) in (expected, int if expected is float else None):
        return []
    return [f"{place}: {value!r} is no {expected}"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        module, name = BODY_TYPES[path]
        found = faults(body, getattr(import_module(module), name))
        self.server.bodies.append(body)
        answer = (400, {"error": {"message": "; ".join(found)}}) if found else self.server.answer(path, body)
        if answer is None:
            return
        reply = json.dumps(answer[1]).encode()
        self.send_response(answer[0])
        self.send_header("retry-after-ms", "1")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@contextmanager
def model_server(answer=None):
    """Yield a server with its `url`, the `bodies` that it was sent, and its `replies` by path.

    For other replies, `answer` takes the path and the body, and returns a status and a reply, or None to hang up.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.bodies, server.replies = f"http://127.0.0.1:{server.server_port}", [], dict(REPLIES)
        server.answer = answer or (lambda path, _: (200, server.replies[path]))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
