"""The playground, and the cases that it runs."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from prompeter.providers.apis import APIS
from prompeter.providers.calls import ModelCallError, ModelClient
from tests.helpers import text
from tests.page.screens import HOSTILE
from tests.page.visitors import expect

CASES = [
    {"name": "greets", "inputs": {"q": "Hi"}, "reply": {"contains": ["Hello"]}},
    {"name": "leaves", "inputs": {"q": "Bye"}, "reply": {"contains": ["Farewell"]}},
]


@pytest.fixture
def faq(site):
    site.direct.publish("faq", text("One {{ q }}"))
    site.direct.publish(
        "faq",
        text(
            "Two {{ q }}", config={"extra_headers": {"Host": "localhost"}, "model": "costly", "api_base": "elsewhere"}
        ),
    )
    site.direct.set_cases("faq", CASES)


def test_without_a_model_it_says_how_to_set_one_up_and_previews_work(faq, visit):
    ann = visit("editor", "/playground/faq").sees("Set OPENAI_API_KEY").sees("Two Hi", "#preview")
    expect(ann.button("Run")).to_be_disabled()
    ann.field("q").fill("Typed")
    ann.menu("Beside").select_option("1")
    ann.sees("Two Typed", "#preview").sees("One Typed", "#preview").page.reload()
    ann.sees("One Typed", "#preview").menu("Start from").select_option("leaves")
    ann.button("Replace").click()
    ann.sees("One Bye", "#preview").link("Cases").click()
    ann.sees("leaves reply not checked here")


def test_replies_stream_side_by_side_and_stay_text(faq, visit, model):
    model.pieces = ["Hello", HOSTILE]
    model.go_on.clear()
    ann = visit("editor", "/playground/faq?other=1")
    ann.menu("Model").select_option("large")
    ann.button("Run").dblclick()
    expect(replies := ann.page.locator("#replies .text")).to_have_text(["Hello"] * 2)
    model.go_on.set()
    expect(replies).to_have_text([f"Hello{HOSTILE}"] * 2)
    expect(ann.page.locator(".result")).to_contain_text(["passes its checks", "3 tokens in, 2 out"])
    ann.sees("not sent from here: api_base, extra_headers")
    assert ["api_base" in body for _, body in model.requests] == [False, False]
    sent = sorted((body["model"], body["messages"][0]["content"], headers["Host"]) for headers, body in model.requests)
    assert sent == [("large", words, model.url.removeprefix("http://")) for words in ("One Hi", "Two Hi")]


def test_all_cases_are_checked_and_a_call_can_fail_or_be_stopped(faq, visit, model):
    ann = visit("editor", "/playground/faq")
    ann.button("Run all cases").click()
    ann.sees("1 of 2 failed", "#replies").sees("The reply lacks 'Farewell'")
    model.status = 401
    ann.button("Run").click()
    ann.sees("The provider refused the key", "#replies")
    model.status = 200
    model.go_on.clear()
    ann.button("Run").click()
    ann.sees("Hello", "#replies").button("Stop").click()
    ann.sees("Stopped", "#replies")
    assert model.was_left.wait(20)


def test_lists_are_filled_in_without_json_and_kept_as_a_case(site, visit):
    site.direct.publish(
        "order", text("{% for item in items %}{{ item.name }}; {% endfor %}", inputs={"n": {"type": "integer"}})
    )
    ann = visit("editor", "/playground/order").expects(409)
    ann.field("name").fill("tea")
    ann.act("Add an item to items")
    ann.page.keyboard.type("milk")
    ann.sees("tea; milk;", "#preview")
    site.direct.set_cases("order", [{"name": "a colleague's"}])
    for name, answer in (("a colleague's", "There is a case"), ("two things", "Saved as the case")):
        ann.field("Keep these inputs as a case named").fill(name)
        ann.button("Save as a case").click()
        ann.sees(answer)
    ann.link("Add checks to it").click()
    ann.field("The text for the model must contain").fill("tea\ncoffee")
    ann.sees("The prompt lacks 'coffee'", "#preview").button("Save the case").click()
    ann.is_told("The case is saved").sees("two things fails")
    inputs = {"items": [{"name": "tea"}, {"name": "milk"}]}
    assert [case.data() for case in site.direct.cases("order")] == [
        {"name": "a colleague's"},
        {"name": "two things", "inputs": inputs, "prompt": {"contains": ["tea", "coffee"]}},
    ]


def test_a_case_that_a_colleague_has_changed_is_not_overwritten(site, faq, visit):
    ann = visit("editor", "/case/faq?case=greets").expects(409)
    ann.field("q").fill("Mine")
    site.direct.set_cases("faq", [CASES[0] | {"inputs": {"q": "Theirs"}}, CASES[1]])
    ann.button("Save the case").click()
    expect(ann.page.locator(".conflict .text")).to_have_text(["Theirs", "Mine"])
    assert site.direct.cases("faq")[0].inputs == {"q": "Theirs"}
    ann.button("Save mine in its place").click()
    ann.is_told("The case is saved").go("/case/faq?case=leaves").button("Delete").click()
    ann.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    ann.is_told("The case is deleted")
    assert [case.inputs for case in site.direct.cases("faq")] == [{"q": "Mine"}]


@pytest.mark.parametrize("api", APIS)
def test_each_api_streams_hides_a_key_in_pieces_and_notices_a_broken_stream(site, model, monkeypatch, api):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-not-a-real-key")
    request = site.direct.publish("a", text("Hi", config={"model": "m", "max_tokens": 9})).request(api)
    model.pieces, pieces = ["Use sk-not", "-a-real", "-key now."], []

    async def call():
        client = ModelClient(api)
        try:
            return await client.call(request, 20, pieces.append)
        finally:
            await client.close()

    with ThreadPoolExecutor(1) as thread:  # Playwright keeps an event loop in this one.
        reply = thread.submit(asyncio.run, call()).result()
        assert (pieces, reply.text, reply.output_tokens) == (["Use ", "", "[key] now."], "Use [key] now.", 2)
        model.breaks_off = True
        pytest.raises(ModelCallError, thread.submit(asyncio.run, call()).result)
