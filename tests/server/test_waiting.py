"""Requests that take a while to arrive or to start, and work that must not hold up other work."""

import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from prompeter import PrompeterError
from prompeter.server import lanes, tokens
from tests.helpers import text
from tests.servers import wait_until


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(tokens, "FRESH_SECONDS", 1)
    monkeypatch.setattr(lanes, "CHECK_SECONDS", 0.01)


def start_request(served, role, line, more=""):
    url = httpx.URL(served.url)
    connection = socket.create_connection((url.host, url.port), timeout=60)
    method, path = line.split()
    connection.sendall(
        f"{method} {url.path}/api/v1{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Authorization: Bearer {served.token(role)}\r\n{more}\r\n".encode()
    )
    return connection


@contextmanager
def busy(served, kind, monkeypatch):
    """Keep all threads of a lane busy, and yield the list of the work that is submitted meanwhile."""
    threads, done, submitted = served.service.lanes[kind]._threads, threading.Event(), []
    for _ in range(threads._max_workers):
        threads.submit(done.wait)
    submit = threads.submit
    monkeypatch.setattr(threads, "submit", lambda work: submitted.append(future := submit(work)) or future)
    try:
        yield submitted
    finally:
        done.set()


def test_a_token_that_is_revoked_before_the_body_arrives_does_nothing(served):
    body, token = b'{"name": "spare", "role": "admin"}', served.token("admin")
    more = f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n"
    with start_request(served, "admin", "POST /users/add", more) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 100")
        served.registry("admin").admin.revoke_token(token)
        connection.sendall(body)
        assert connection.recv(4096).startswith(b"HTTP/1.1 401")
    assert [user.name for user in served.direct.admin.users()] == ["admin"]


@pytest.mark.parametrize("code", ["not_signed_in", "server_busy"])
def test_a_change_stops_waiting_when_its_token_is_revoked_or_its_time_is_up(served, monkeypatch, code):
    editor = served.registry("editor")
    with ThreadPoolExecutor(1) as thread, busy(served, "write", monkeypatch) as submitted:
        publishing = thread.submit(editor.publish, "a", text("x"))
        wait_until(lambda: submitted)
        if code == "server_busy":
            monkeypatch.setattr(lanes, "QUEUE_SECONDS", 0)
        else:
            served.registry("admin").admin.disable("editor")
        assert pytest.raises(PrompeterError, publishing.result, 20).value.code == code
    assert submitted[0].cancelled()


def test_work_is_dropped_when_its_client_has_gone(served, monkeypatch):
    body = json.dumps({"prompt": {"template": text("x")}})
    with busy(served, "draft", monkeypatch) as submitted:
        with start_request(served, "editor", "POST /preview", f"Content-Length: {len(body)}\r\n") as connection:
            connection.sendall(body.encode())
            wait_until(lambda: submitted)
        wait_until(submitted[0].cancelled)


def test_what_writes_nothing_takes_no_thread_from_the_changes(served, monkeypatch):
    served.direct.set_label("staging", served.direct.publish("a", text("x")).ref)
    monkeypatch.setattr(lanes, "QUEUE_SECONDS", 0)
    with busy(served, "write", monkeypatch):
        assert list(served.registry("viewer").diff_labels("production", "staging")) == ["a"]


def test_known_prompts_and_folders_wait_for_neither_renders_nor_searches(served, call, monkeypatch):
    served.direct.publish("team/a", text("x"))
    paths = ("/prompts/team/a", "/folders/team", "/api/public/v2/prompts/team/a?version=1")
    assert all(call(served, "viewer", "GET", path).is_success for path in paths)
    done, searching = threading.Event(), []
    monkeypatch.setattr(served.service.backend, "search", lambda _: searching.append(1) or (done.wait() and []))
    with busy(served, "render", monkeypatch), ExitStack() as stack:
        for _ in range(40):  # This is how many threads Starlette has for routes.
            stack.enter_context(start_request(served, "viewer", "GET /prompts"))
        stack.callback(done.set)
        wait_until(lambda: len(searching) == 40)
        assert [call(served, "viewer", "GET", path, timeout=10).status_code for path in paths] == [200] * 3


def test_a_worker_keeps_its_time_limit_when_the_server_is_killed():
    task = "import os, time; os.kill(os.getppid(), 9); time.sleep(10); print('outlived it')"
    code = f"from prompeter.server.workers import Workers; Workers().call(0.3, exec, {task!r})"
    server = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert server.stderr == ""
