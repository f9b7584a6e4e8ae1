"""Langfuse's two routes for reading prompts, on the loopback interface."""

import json
import re
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

KEYS = {"LANGFUSE_PUBLIC_KEY": "pk-lf-public", "LANGFUSE_SECRET_KEY": "sk-lf-secret"}
ROUTE = "/api/public/v2/prompts"


class LangfuseServer(ThreadingHTTPServer):
    """Serves `rows`, one name to a page. `replies` are given first, each as a status, headers and a body."""

    def __init__(self, rows):
        super().__init__(("127.0.0.1", 0), Handler)
        self.rows, self.replies, self.requests = rows, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def listing(self, page):
        names = sorted({row["name"] for row in self.rows})
        data = [
            {"name": name, "versions": [row["version"] for row in self.rows if row["name"] == name]}
            for name in names[page - 1 : page]
        ]
        return {"data": data, "meta": {"page": page, "limit": 1, "totalItems": len(names), "totalPages": len(names)}}

    def prompt(self, name, version=None, label="production", resolve="true"):
        row = next(
            row
            for row in self.rows
            if row["name"] == name and (row["version"] == int(version) if version else label in row["labels"])
        )
        text = json.dumps(row | {"createdAt": "2026-03-01T12:00:00.000Z", "createdBy": "ann"})
        return json.loads(re.sub("@@@langfusePrompt:(.*?)@@@", self.included, text) if resolve == "true" else text)

    def included(self, tag):
        return json.dumps(self.prompt(**dict(pair.split("=") for pair in tag[1].split("|")))["prompt"])[1:-1]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        server.requests.append(self.path)
        query, status, headers = dict(parse_qsl(url.query)), 200, {}
        if server.replies:
            status, headers, body = server.replies.pop(0)
        elif self.headers["Authorization"] != f"Basic {b64encode(':'.join(KEYS.values()).encode()).decode()}":
            status, body = 401, {"error": "UnauthorizedError", "message": self.headers["Authorization"]}
        elif url.path == ROUTE:
            body = server.listing(int(query["page"]))
        else:
            body = server.prompt(unquote(url.path.removeprefix(f"{ROUTE}/")), **query)
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        """Keep the tests' output clean."""
