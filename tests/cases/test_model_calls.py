"""`test --run`, with the real SDKs and a server on loopback whose behaviour each case chooses."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from prompeter import PrompeterError
from tests.providers.model_server import model_server

pytestmark = pytest.mark.direct

KEY = "sk-secret-0123456789"
PROVIDERS = ["openai", "openai-responses", "anthropic"]
SCHEMA = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
TOOL = {"type": "function", "function": {"name": "wait", "parameters": SCHEMA}}


def reply_body(path, say=None, call=None, cut=False):
    if path.endswith("/chat/completions"):
        calls = call and [{"id": "1", "type": "function", "function": {"name": call[0], "arguments": call[1]}}]
        choice = {"message": {"content": say, "tool_calls": calls}, "finish_reason": "length" if cut else "stop"}
        return {"model": "m-1", "choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}
    shared = {"model": "m-1", "usage": {"input_tokens": 7, "output_tokens": 2}}
    if path.endswith("/responses"):
        item = call and {"type": "function_call", "name": call[0], "arguments": call[1]}
        said = {"type": "message", "content": [{"type": "output_text", "text": say}]}
        return shared | {
            "output": [item or said],
            "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        }
    block = call and {"type": "tool_use", "name": call[0], "input": json.loads(call[1])}
    return shared | {"content": [block or {"type": "text", "text": say}], "stop_reason": "max_tokens" if cut else None}


@pytest.fixture
def model(monkeypatch):
    """A server that does what the user's message says, which is JSON."""

    def obey(path, body):
        order = json.loads((body.get("messages") or body["input"])[-1]["content"])
        if order.pop("hang", False):
            server.hanging.set()
            closing.wait()
            return None
        if order.pop("meet", False):
            server.meeting.wait()
        status = order.pop("status", 200)
        return status, json.loads(json.dumps(order.get("body") or reply_body(path, **order)).replace("KEY", KEY))

    with model_server(obey) as server:
        server.hanging, closing = threading.Event(), threading.Event()
        for prefix, path in (("OPENAI", "/v1"), ("ANTHROPIC", "")):
            monkeypatch.setenv(f"{prefix}_BASE_URL", server.url + path)
            monkeypatch.setenv(f"{prefix}_API_KEY", KEY)
        yield server
        closing.set()


def store(registry, orders, reply=None, **config):
    registry.publish("faq", {"template": "{{ order|tojson }}", "config": {"model": "m", **config}})
    registry.set_cases("faq", [{"name": name, "inputs": {"order": o}, "reply": reply} for name, o in orders.items()])


def failures(report):
    return {result.case: result.failures for result in report}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_reply_is_checked_and_its_tokens_are_counted(local, model, provider):
    orders = {"good": {"say": "five days"}, "bad": {"say": "six"}, "cut": {"say": "fi", "cut": True}}
    store(local, orders, {"contains": "five"}, stream=True)
    assert local.test("faq").passed and model.bodies == []
    good, *_ = report = local.test("faq", run=True, provider=provider, model="other")
    assert (good.reply, good.model, good.input_tokens, good.output_tokens) == ("five days", "m-1", 7, 2)
    assert good.seconds >= 0 and {(body["model"], body.get("stream")) for body in model.bodies} == {("other", None)}
    assert failures(report) == {
        "good": [],
        "bad": ["the reply lacks 'five'"],
        "cut": ["the reply lacks 'five'", "the reply was cut off at the limit on tokens"],
    }


@pytest.mark.parametrize("provider", PROVIDERS)
def test_replies_and_tool_calls_are_held_to_their_schemas(local, model, provider):
    orders = {
        "good": {"say": '{"days": 5}'},
        "prose": {"say": "Five days."},
        "retyped": {"say": '{"days": "5"}'},
        "call": {"call": ["wait", '{"days": 5}']},
        "bad call": {"call": ["wait", "{}"]},
        "other tool": {"call": ["run", '{"days": 5}']},
    }
    store(local, orders, {"contains": "days"}, response_format=SCHEMA, tools=[TOOL])
    assert failures(local.test("faq", run=True, provider=provider)) == {
        "good": [],
        "prose": ["the reply is not JSON"],
        "retyped": ["the reply does not follow its schema at $.days: '5' is not of type 'integer'"],
        "call": [],
        "bad call": [
            "the call of 'wait' does not follow its schema at $: 'days' is a required property",
            "the reply lacks 'days'",
        ],
        "other tool": ["the reply calls 'run', which is not among the tools"],
    }


def test_a_schema_is_never_fetched_from_an_address(local, model):
    store(local, {"a": {"say": "{}"}}, response_format={"$ref": f"http://127.0.0.1:{model.server_port}/schema"})
    assert "cannot be checked" in local.test("faq", run=True)[0].failures[0]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_call_that_goes_wrong_fails_its_own_case_and_shows_no_key(local, cli, model, provider):
    orders = {
        "limited": {"status": 429, "body": {"error": {"message": "Slow down."}}},
        "broken": {"status": 500, "body": {"error": {"message": "Bad header KEY"}}},
        "unknown key": {"status": 401, "body": {"error": {"message": "Wrong key KEY"}}},
        "garbage": {"body": ["no", "reply"]},
        "echo": {"say": "Your key is KEY"},
    }
    store(local, orders)
    done = cli(f"test faq --run --provider {provider} --json --junit out.xml", 1)
    found = {each["case"]: each["failures"] or each["reply"] for each in json.loads(done.stdout)}
    assert len(found.pop("garbage")) == 1
    assert found.pop("unknown key")[0].startswith("the provider refused the key (HTTP 401). Check $")
    assert found == {
        "limited": ["the provider's rate limit was reached (HTTP 429): Slow down"],
        "broken": ["the provider refused the call (HTTP 500): Bad header [key]"],
        "echo": "Your key is [key]",
    }
    assert KEY not in done.stdout + done.stderr + Path("out.xml").read_text()


def test_a_slow_call_is_given_up_and_the_next_is_made(local, model):
    store(local, {"first": {"hang": True}, "second": {"hang": True}})
    report = local.test("faq", run=True, concurrency=1, timeout=0.2)
    assert [result.failures for result in report] == [["the model gave no reply within 0.2 s"]] * 2


def test_a_few_calls_run_at_a_time_also_within_an_event_loop(local, model):
    model.meeting = threading.Barrier(3, timeout=20)
    store(local, {str(number): {"meet": True, "say": "hi"} for number in range(6)})

    async def in_a_notebook():
        return local.test("faq", run=True, concurrency=3)

    assert asyncio.run(in_a_notebook()).passed


def test_a_case_whose_text_fails_costs_no_call(local, cli, model):
    store(local, {})
    local.set_cases("faq", [{"name": "no input"}, {"name": "fine", "inputs": {"order": {"say": "hi"}}}])
    done = cli("test faq --run", 1)
    assert len(model.bodies) == 1 and "\tpassed\t7 in, 2 out\t" in done.stdout and "reply: hi" in done.stdout
    assert done.stderr.startswith("2 cases: 1 passed, 1 failed; tokens: 7 in, 2 out; ")


@pytest.mark.parametrize("config", [{"model": "claude-x"}, {"model": None, "anthropic": {"model": "x"}}])
def test_the_config_chooses_the_provider(local, model, config, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    store(local, {"a": {"say": "hi"}}, **config)
    assert local.test("faq", run=True).passed
    for code, choices in (("key_missing", {"model": "gpt"}), ("invalid_argument", {"concurrency": 0})):
        assert pytest.raises(PrompeterError, local.test, "faq", run=True, **choices).value.code == code


@pytest.mark.parametrize(("shared", "key"), [("gpt-x", "openai"), ("claude-x", "anthropic")])
def test_the_model_is_the_one_that_a_request_names(local, model, shared, key):
    store(local, {"a": {"say": "hi"}}, model=shared, **{key: {"model": "own"}})
    assert local.test("faq", run=True).passed and model.bodies[0]["model"] == "own"


def test_a_prompt_without_a_model_says_how_to_name_one(local, cli, model):
    store(local, {"a": {}}, model=None)
    assert "faq@1 names no model. Name one with --model" in cli("test faq --run", 1).stderr


def test_ctrl_c_keeps_the_results_so_far(local, model):
    store(local, {"first": {"say": "hi"}, "second": {"hang": True}, "third": {"say": "never"}})
    arguments = ["test", "faq", "--run", "--concurrency", "1", "--json", "--junit", "out.xml"]
    start = "import signal, runpy; signal.signal(2, signal.default_int_handler); runpy.run_module('prompeter')"
    with subprocess.Popen([sys.executable, "-c", start, *arguments], stdout=subprocess.PIPE, env=os.environ) as process:
        assert model.hanging.wait(60)
        process.send_signal(signal.SIGINT)
        results = json.loads(process.communicate(timeout=20)[0])
    assert [each["status"] for each in results] == ["passed", "interrupted", "interrupted"]
    assert (process.returncode, len(model.bodies)) == (1, 2) and 'skipped="2"' in Path("out.xml").read_text()
