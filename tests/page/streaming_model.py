"""A model server on loopback that streams its replies in each API's form, and can pause in the middle of one."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.providers.model_server import REPLIES


def chat_events(pieces):
    start = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    for piece in pieces:
        yield start | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": piece}}]}
    yield start | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    yield start | {"choices": [], "usage": REPLIES["/v1/chat/completions"]["usage"]}


def responses_events(pieces):
    for piece in pieces:
        yield {"type": "response.output_text.delta", "delta": piece}
    whole = json.loads(json.dumps(REPLIES["/v1/responses"]).replace('"Hello."', json.dumps("".join(pieces))))
    yield {"type": "response.completed", "response": whole | {"usage": {"input_tokens": 3, "output_tokens": 2}}}


def anthropic_events(pieces):
    yield {"type": "message_start", "message": REPLIES["/v1/messages"] | {"content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for piece in pieces:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}}
    yield {"type": "message_stop"}


EVENTS = {"/v1/chat/completions": chat_events, "/v1/responses": responses_events, "/v1/messages": anthropic_events}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(server.status)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            for event in EVENTS[self.path.partition("?")[0]](server.pieces) if server.status == 200 else ():
                data = json.dumps(event)
                self.wfile.write(f"event: {event['type']}\n".encode() if "type" in event else b"")
                self.wfile.write(f"data: {data}\n\n".encode())
                if json.dumps(server.pieces[0]) in data:
                    while not server.go_on.wait(0.05):
                        self.wfile.write(b": still here\n\n")
                    if server.breaks_off:
                        return
        except OSError:
            server.was_left.set()

    def log_message(self, *_):
        pass


@contextmanager
def streaming_model():
    """Yield a server that replies with its `pieces`. After the first it waits for `go_on`, and perhaps `breaks_off`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.pieces, server.status, server.breaks_off = ["Hello", " there."], 200, False
        server.go_on, server.was_left = threading.Event(), threading.Event()
        server.go_on.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()
