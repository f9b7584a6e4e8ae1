"""The library, and the screens about one prompt."""

import subprocess
import sys

from tests.helpers import plain, text
from tests.page.visitors import expect


def listed(visitor):
    return expect(visitor.page.locator("#results .name"))


def test_the_search_follows_the_typing_and_the_filters_live_in_the_url(site, starters, visit):
    site.direct.publish("support/dialog", text("A draft"))
    ann = visit("viewer")
    ann.page.get_by_role("searchbox").press_sequentially("passages")
    listed(ann).to_have_text(["rag/answer"])
    expect(ann.page.get_by_role("searchbox")).to_be_focused()
    ann.page.get_by_role("searchbox").fill("")
    ann.menu("Language").select_option("danish")
    listed(ann).to_have_text(["borgerservice"])
    ann.menu("Language").select_option("")
    ann.field("sql").check()
    ann.page.wait_for_url("**/?keyword=sql")
    ann.page.reload()
    listed(ann).to_have_count(4)
    ann.link("Clear the search and the filters").click()
    ann.link("support 2").click()
    ann.sees("production v1 newer draft v2", "#results li >> nth=0")
    site.direct.publish("support/polite", text("Don’t be warm and brief"))
    ann.page.get_by_role("searchbox").fill("brief don't")
    listed(ann).to_have_text(["support/polite"])
    ann.page.get_by_role("searchbox").fill("citat")
    ann.sees("No prompt matches").sees("Or filter by keyword: citations")


def test_long_lists_have_pages(site, visit):
    site.direct.publish_many({f"p{number:03}": plain("x") for number in range(60)})
    for number in range(30):
        site.direct.set_label("production", site.direct.publish("p000", plain(f"text {number}")).ref)
    ann = visit("viewer")
    ann.link("Next page").click()
    listed(ann).to_have_text([f"p{number:03}" for number in range(50, 60)])
    ann.go("/history/p000").sees("Version 7").does_not_see("Version 6\n").link("Older versions").click()
    ann.sees("Version 6\n").link("Older changes").click()
    ann.sees("version 2, for the first time").go("/releases").link("Older releases").click()
    ann.sees("Release 20").does_not_see("Release 21")


def test_a_prompt_shows_its_inputs_its_base_and_a_preview_of_each_case(site, starters, visit):
    ann = visit("viewer", "/prompts/SQLAgent/main").sees("Write one DuckDB query", "#preview")
    expect(ann.page.locator("#wording .input").first).to_have_text("{{ dialect }}")
    ann.menu("Case").select_option("")
    ann.sees("Write one {dialect} query", "#preview").link('{% extends "Actor/main" %}').click()
    ann.sees("ChatAgent/main", "#facts")


def test_a_long_prompt_is_shown_whole_on_request(site, visit):
    site.direct.publish("long", plain("word " * 40_000 + "THE END"))
    ann = visit("viewer", "/prompts/long").does_not_see("THE END")
    assert len(ann.page.content()) < 60_000
    ann.link("Show all").click()
    ann.sees("THE END", "#wording").sees("THE END", "#preview")


def test_two_versions_are_compared_by_word_in_their_wording_settings_and_cases(site, visit):
    for words, config in (
        ("Answer {{ q }} briefly, please.", {"top_p": 1}),
        ("Answer {{ q }} kindly, please.", {"top_p": 0.5}),
    ):
        site.direct.publish("faq", text(words, config=config))
    site.direct.set_cases("faq", [{"name": "one", "inputs": {"q": "why"}}])
    ann = visit("viewer", "/compare/faq").sees("changes in 1 of 1 case")
    expect(ann.page.locator("#comparison del")).to_have_text(["briefly", "1", "briefly"])
    expect(ann.page.locator("#comparison ins")).to_have_text(["kindly", "0.5", "kindly"])
    ann.menu("From").select_option("2")
    ann.sees("The two versions hold the same")


def test_the_code_runs_as_it_is_copied_whatever_the_name(site, visit, monkeypatch):
    name = "it's $(odd) `#1`"
    site.direct.set_label("production", site.direct.publish(name, plain("Hi {{class}} {{a}}")).ref)
    ann = visit("viewer", permissions=["clipboard-read", "clipboard-write"])
    ann.link(name).click()
    ann.link("Code").click()
    monkeypatch.setenv("PROMPETER_TOKEN", site.token("viewer"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for language, command, ending in (
        ("Python", [sys.executable, "-c"], "\nprint(messages)"),
        ("curl", ["sh", "-c"], ""),
    ):
        (button := ann.button(f"Copy the {language} code")).click()
        expect(button).to_have_text("Copied")
        code = ann.page.evaluate("navigator.clipboard.readText()")
        assert "Hi ... ..." in subprocess.run([*command, code + ending], capture_output=True, text=True).stdout


def test_tagging_renaming_and_archiving(site, starters, visit):
    ann = visit("releaser", "/manage/summary")
    ann.field("New tag").fill("weekly")
    ann.button("Add").click()
    ann.is_told("Added the tag").field("New name").fill("news/summary")
    ann.button("Rename").click()
    ann.is_told("Renamed").link("Manage").click()
    ann.button("Archive").click()
    ann.sees("This prompt is archived").go("/?archived=true&keyword=weekly")
    listed(ann).to_have_text(["news/summary"])
    ann.go("/manage/summary").button("Restore").click()
    ann.is_told("Restored")
    assert [event.action for event in site.direct.history("summary")][1:] == ["tag", "rename", "archive", "restore"]
