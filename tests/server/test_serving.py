"""The `serve` command, and the app within another."""

import re
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from prompeter import InvalidArgumentError
from prompeter.server import create_app
from tests.helpers import text
from tests.servers import wait_until
from tests.serving import ServeCommand


def children_of(process):
    return [pid for path in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in path.read_text().split()]


def test_it_prints_a_link_logs_no_secret_and_finishes_its_work_before_it_stops(http, call):
    with ServeCommand("new.db") as server, ThreadPoolExecutor(1) as thread:
        link = wait_until(lambda: re.search(r"http://\S+/setup/(\S+)\n", server.log.read_text()))
        form = {"name": "ann", "password": "hidden password", "again": "hidden password"}
        assert httpx.post(link[0].strip(), data=form, trust_env=False).status_code == 303
        editor = server.registry("editor")
        with closing(sqlite3.connect("new.db", isolation_level=None)) as other:
            editor.admin.me()
            other.execute("BEGIN IMMEDIATE")
            assert (
                call(server, "editor", "POST", "/render", json={"ref": "a", "inputs": {"q": "hidden"}}).status_code
                == 404
            )
            for path in ("/prompts?text=hidden", "/hidden", "/prompts/a%1Bb"):
                call(server, "editor", "GET", path)
            publishing = thread.submit(editor.publish, "a", text("x"))
            wait_until(lambda: children_of(server.process))
            server.process.send_signal(signal.SIGTERM)
            other.execute("ROLLBACK")
        assert publishing.result().version == 1
        server.process.wait(40)
    log = server.log.read_text().replace(link[0], "")
    assert [secret for secret in ("hidden", link[1], server.token("editor"), "Traceback") if secret in log] == []
    assert re.search(r'127\.0\.0\.1 "editor" POST /api/v1/publish 200 [\d.]+ ms', log) and "/prompts/a\\x1bb 400" in log


def test_mistakes_in_starting_it_are_explained(served, cli):
    port = httpx.URL(served.url).port
    assert "Address already in use" in cli(f"serve --port {port}", 1).stderr
    assert "a public URL is" in cli("serve --public-url example.com", 1).stderr
    for db in (":memory:", served.url):
        pytest.raises(InvalidArgumentError, create_app, db)


def test_it_can_be_mounted_and_stand_behind_a_proxy_that_strips_its_prefix(served):
    served.direct.publish("a", text("x"))
    login = {"Authorization": f"Bearer {served.token('viewer')}"}
    with TestClient(app := create_app(served.db, public_url="https://example.com/prompts")) as behind_a_proxy:
        (outer := FastAPI()).mount("/inner", app)
        for client, sent, shown in ((behind_a_proxy, "", "/prompts"), (TestClient(outer), "/inner", "/inner")):
            assert (
                client.get(f"{sent}/api/v1/prompts/a", headers=login | {"Host": "example.com"}).json()["ref"] == "a@1"
            )
            assert client.get(f"{sent}/", follow_redirects=False).headers["location"] == f"{shown}/sign-in"
            assert f'href="{shown}/static/style.css"' in client.get(f"{sent}/sign-in").text
            assert client.get(f"{sent}/static/style.css").status_code == 200
            assert client.get(f"{sent}/openapi.json", headers=login).json()["servers"] == [{"url": shown}]
