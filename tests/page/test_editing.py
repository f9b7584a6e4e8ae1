"""The editor's forms, and that it loses nothing: neither what was typed nor what it does not show."""

import shutil
from pathlib import Path

from prompeter.server import sessions
from tests.helpers import BASE, PROMPTS, text
from tests.page.visitors import PASSWORD, expect

AWKWARD = {
    "description": "Two\r\nlines",
    "keywords": ["one, or two"],
    "metadata": {"owner": "Ann", "10": 1.0, "9": 2**70},
    "config": {"top_p": 1.0, "temperature": 1.0, "model": "m", "logit_bias": {"50256": -100, "11": 1}, "user": "a\nb"},
    "inputs": {"q": {}, "tone": {"default": ["", None, {"b": 1, "a": 2.0}]}},
    "messages": [
        {"role": "system", "content": "\n Be\r\nkind\u2028 {{ tone }} ", "cache_control": {"type": "ephemeral"}},
        {"role": "user", "name": "ann", "content": [{"type": "file", "file": {"file_id": "f"}}]},
        {"role": "user", "content": "{{ q }}"},
    ],
}


def stored(site, name):
    return site.direct.get(name).template.model_dump(exclude_defaults=True)


def test_a_new_chat_is_written_with_forms_alone(site, visit):
    ann = visit("editor")
    ann.link("New prompt").click()
    ann.field("Name").fill("support/greet")
    ann.button("Continue").click()
    ann.field("Text of message 1").fill("Be {{ tone }}.")
    ann.sees("Be {tone}.", "#preview").page.locator("summary", has_text="tone").click()
    ann.act("Give it a default")
    ann.page.keyboard.type("warm")
    ann.sees("Be warm.", "#preview").act("Add a message")
    ann.page.keyboard.type("Hello!")
    ann.act("Move message 3 up")
    ann.act("Add image")
    for label, value in {
        "Model": "small",
        "Temperature": ".5",
        "Keywords, with commas between them": "faq, en",
    }.items():
        ann.field(label).fill(value)
    ann.field("What did you change, and why?").fill("A first try")
    ann.save("Saved as version 1")
    parts = [{"type": "text", "text": "{{ question }}"}, {"type": "image_url", "image_url": {"url": "{{ image }}"}}]
    assert stored(site, "support/greet") == {
        "keywords": ["faq", "en"],
        "config": {"model": "small", "temperature": 0.5},
        "inputs": {"tone": {"default": "warm"}},
        "messages": [
            {"role": "system", "content": "Be {{ tone }}."},
            {"role": "assistant", "content": "Hello!"},
            {"role": "user", "content": parts},
        ],
    }
    assert site.direct.record("support/greet")[11:13] == ("editor", "A first try")


def test_a_section_template_declares_the_inputs_that_are_typed_into_it(site, visit):
    ann = visit("editor", "/new/qa?kind=sections")
    ann.page.get_by_role("textbox", name="Instructions").fill("You are {name}.")
    ann.page.locator("#layout-context summary").click()
    ann.act("Add text before each piece of context")
    ann.page.keyboard.type("[{#}]")
    ann.field("The text before each piece of context is joined by").select_option(label="a space")
    ann.sees("[1] {context_texts}", "#preview").field("Before the question").fill("Question {#}:")
    ann.sees("this text is not repeated".capitalize(), "#fields").field("Before the question").fill("Q:")
    ann.save()
    rendered = site.direct.get("qa").render(name="Eliza", context_texts=["a", "b"], user_prompt="Why?")
    assert rendered == "You are Eliza.\n\nContext:\n[1] a\n[2] b\n\nQ:\nWhy?"


def test_a_mistake_shows_at_its_line_in_the_form_and_in_the_source(site, starters, visit):
    ann = visit("editor", "/edit/summary").expects(422)
    ann.field("Text").fill("Fine.\nHello {{ first name }}\nFine.")
    ann.sees("Line 2:", "#fields")
    expect(ann.page.locator(".behind mark")).to_have_text("Hello {{ first name }}")
    expect(ann.field("Text")).to_have_attribute("aria-invalid", "true")
    ann.button("Save").click()
    ann.sees("Nothing was saved").act("Source")
    expect(ann.page.locator(".behind mark")).to_have_text("  Hello {{ first name }}")
    source = ann.field("Source").input_value()
    ann.field("Source").fill(source + "templat: [")
    ann.act("Form")
    expect(ann.field("Source")).to_have_value(source + "templat: [")
    ann.field("Source").fill(source.replace("first name", "text"))
    ann.act("Form")
    ann.field("Temperature").fill("0,7")
    ann.sees("'0,7' is not a number", "#fields").field("Temperature").fill("0.7")
    ann.save()
    assert site.direct.get("summary").render(text="you") == "Fine.\nHello you\nFine."


def test_saving_without_a_change_makes_no_version_and_a_change_keeps_all_the_rest(site, starters, visit):
    site.direct.publish("awkward", AWKWARD)
    site.direct.publish("Actor/main", text(BASE + "{% block context %}{% endblock %}"))
    for name in ("awkward", "SQLAgent/main", "support/orders", "support/dialog", "extraction"):
        ann = visit("editor", f"/edit/{name}")
        for view in ("Source", "Form") if name == "awkward" else ():
            ann.act(view)
        ann.save("no version was made")
    ann.go("/edit/awkward").field("Text of message 3").fill("{{ q }}?")
    ann.save()
    expected = AWKWARD | {"messages": [*AWKWARD["messages"][:2], {"role": "user", "content": "{{ q }}?"}]}
    assert site.direct.get("awkward").digest == site.direct.publish("expected", expected).digest


def test_the_gate_speaks_before_saving_and_its_advice_can_be_followed(site, visit):
    site.direct.set_label("production", site.direct.publish("faq", text("{{ q }} {{ tone }}")).ref)
    ann = visit("editor", "/edit/faq")
    ann.field("Text").fill("{{ q }}")
    ann.sees("The input 'tone' no longer reaches the model.", "#verdict").does_not_see("ignored: true")
    ann.page.get_by_label("Left out on purpose, although").check()
    ann.sees("Applications that use production would keep working").save()
    assert site.direct.set_label("production", "faq@2").number == 2


def test_an_input_that_only_some_calls_lose_can_be_left_out_on_purpose_too(site, visit):
    site.direct.set_label("production", site.direct.publish("faq", text("{{ q }} {{ tone }}")).ref)
    ann = visit("editor", "/edit/faq")
    ann.field("Text").fill("{% if q %}{{ q }}{% else %}{{ tone }}{% endif %}")
    ann.sees("The input 'tone' no longer reaches the model in some calls.", "#verdict")
    row = ann.page.locator(".input-row", has_text="Type of tone")
    row.locator("summary").click()
    row.get_by_label("Left out on purpose").check()
    ann.sees("Applications that use production would keep working").save()


def test_editing_a_base_offers_to_update_its_children_and_editing_a_child_keeps_its_base(site, visit):
    site.direct.publish_many(
        {"rules": text("Be kind."), "a": text('{% include "rules" %} A'), "b": text('{% include "rules" %} B')}
    )
    ann = visit("editor", "/edit/rules").sees("Used by 2 prompts")
    ann.field("Text").fill("Be brief.")
    ann.save().sees("2 prompts built on this text have an older version").go("/edit/a").sees("has changed in version 2")
    ann.field("Text").fill('{% include "rules" %} A!')
    ann.save()
    assert site.direct.get("a").render() == "Be kind. A!"
    ann.go("/edit/a").field("Use version 2 of rules instead").check()
    ann.sees("Be brief. A!", "#preview").save().go("/edit/rules").field("Text").fill("Be exact.")
    ann.field("Update them too when I save").check()
    ann.save("Made a new version of 2 prompts")
    assert [site.direct.get(name).render() for name in "ab"] == ["Be exact. A!", "Be exact. B"]


def test_a_reload_and_a_closed_tab_keep_what_was_typed_and_tabs_keep_their_own(site, starters, visit):
    ann = visit("editor", "/edit/support/orders")
    ann.act("Add a message")
    ann.page.keyboard.type("Typed in the first tab")
    ann.field("Temperature").fill("warm")
    first, ann.page = ann.page, ann.context.new_page()
    last = ann.go("/edit/support/orders").sees("what you typed earlier").field("Text of message 8")
    expect(last).to_have_value("Typed in the first tab")
    last.fill("Typed in the second tab")
    ann.page = first
    ann.page.reload()
    expect(ann.field("Text of message 8")).to_have_value("Typed in the first tab")
    expect(ann.field("Temperature")).to_have_value("warm")
    ann.link("Discard it").click()
    ann.button("Discard").click()
    expect(ann.field("Text of message 8")).to_have_value("Typed in the second tab")
    ann.link("Discard it").click()
    ann.button("Discard").click()
    expect(ann.field("Temperature")).to_have_value("")


def test_an_expired_sign_in_and_a_failed_save_keep_what_was_typed(site, starters, visit):
    ann = visit("editor", "/edit/summary").expects(401, 502, "ERR_FAILED")
    sessions.accept_invitation(
        site.service.backend.database, site.direct.admin.invite("editor").split("/")[-1], PASSWORD
    )
    ann.field("Text").fill("Mine {{ text }}")
    ann.sees("Your sign-in has expired", "#problems")
    for fail, message in (
        (lambda route: route.abort(), "cannot be reached"),
        (lambda route: route.fulfill(status=502), "HTTP 502"),
    ):
        ann.page.route("**/save", fail, times=1)
        ann.button("Save").click()
        ann.sees(message, "#outcome")
    ann.button("Save").click()
    ann.field("Password").fill("a wrong password")
    ann.page.keyboard.press("Enter")
    ann.sees("password is wrong", "dialog").field("Password").fill(PASSWORD)
    ann.page.keyboard.press("Enter")
    ann.is_told("Saved as version 2").go("/edit/summary").does_not_see("what you typed earlier")
    assert stored(site, "summary")["template"] == "Mine {{ text }}"


def test_a_colleagues_newer_version_is_shown_beside_mine_also_after_a_reload(site, starters, visit):
    ann = visit("editor", "/edit/summary").expects(409)
    ann.field("Text").fill("Sum {{ text }} up my way")
    theirs = text("Sum {{ text }} up their way", config={"temperature": 0.1})
    site.direct.publish("summary", stored(site, "summary") | theirs, author="Bob")
    ann.page.reload()
    ann.sees("Bob has saved version 2 since you began")
    for _ in range(2):  # Enter must not press the button that the first answer has brought.
        with ann.page.expect_response("**/save") as answer:
            ann.field("What did you change, and why?").press("Enter")
        assert answer.value.status == 409
        expect(ann.page.locator("form.busy")).to_have_count(0)
    ann.sees("Temperature 0.1", ".conflict")
    expect(ann.page.locator(".conflict .columns .text")).to_have_text(
        ["Sum {{ text }} up their way", "Sum {{ text }} up my way"]
    )
    ann.button("Save mine as the newer version").click()
    ann.is_told("Saved as version 3")
    assert (site.direct.get("summary").render(text="it"), site.direct.get("summary").config) == (
        "Sum it up my way",
        theirs["config"],
    )


def test_a_draft_outlives_an_untouched_tab_a_failed_restore_and_a_name_that_is_taken(site, visit):
    ann = visit("editor", "/new/faq?kind=text").expects("ERR_FAILED", 409)
    other = ann.context.new_page()
    other.goto(ann.page.url)
    ann.field("Text").fill("My long draft")
    ann.page.close()
    ann.page = other
    ann.field("Text").fill("Nothing much")
    ann.link("Cancel").click()
    ann.button("Discard").click()
    site.direct.publish("faq", text("Theirs"))
    ann.sees("New prompt").page.wait_for_url(f"{site.url}/")
    ann.page.route("**/fields", lambda route: route.abort(), times=1)
    ann.go("/new/faq?kind=text").sees("Reload the page to get your text back").page.reload()
    expect(ann.field("Text")).to_have_value("My long draft")
    ann.button("Save").click()
    expect(ann.page.locator(".conflict .text")).to_have_text(["Theirs", "My long draft"])


def test_likely_slips_are_pointed_out(site, visit):
    ann = visit("editor", "/new/a?kind=text")
    ann.field("Text").fill("Hi {{ first-name }}")
    ann.sees("For one input, write {{ first_name }}", "#fields").go("/new/b?kind=sections")
    ann.page.get_by_role("textbox", name="Instructions").fill('{{ company }} {% include "tone" %}')
    ann.sees("Write {company}.", "#fields").sees("only a text or a chat has", "#fields").does_not_see("meta_data_vars")


def test_examples_are_written_in_their_section(site, visit):
    ann = visit("editor", "/new/qa?kind=sections")
    ann.act("Add a section for examples")
    ann.act("Write examples here")
    ann.field("question").fill("Why?")
    ann.field("answer").fill("Because.")
    ann.sees("Because.", "#preview").save().page.get_by_text("Its default").click()
    ann.sees("answer: Because.", "#facts")
    assert "Why?\n\nBecause." in site.direct.get("qa").render(user_prompt="", context_texts=[])


def test_a_double_click_acts_once(site, starters, visit):
    ann = visit("editor", "/edit/support/orders")
    ann.button("Add a message").dblclick(delay=120)
    ann.field("Text of message 8").fill("Once")
    ann.button("Save").dblclick()
    ann.is_told("Saved as version 2").go("/settings").button("Create a token").dblclick()
    ann.sees("ppt_").page.reload()
    assert (len(stored(site, "support/orders")["messages"]), len(site.direct.admin.tokens())) == (8, 2)


def test_an_edit_survives_the_next_import_and_export_brings_it_into_the_files(site, starters, visit):
    shutil.copytree(PROMPTS, "prompts")
    ann = visit("editor", "/edit/rag/answer")
    ann.field("Before the question").fill("The customer asks:")
    ann.save().go("/case/rag/answer").field("Name of the case").fill("from the page")
    ann.button("Save the case").click()
    ann.is_told("The case is saved")
    ci = site.registry("ci", "editor")
    report = ci.import_files("prompts", label="production")
    assert (report.behind, report.changed, ci.get("rag/answer").version) == (["rag/answer"], [], 2)
    ci.export("prompts")
    assert "The customer asks:" in Path("prompts/rag/answer.yaml").read_text()
    assert "from the page" in Path("prompts/rag/answer.cases.yaml").read_text()
    report = ci.import_files("prompts", label="production")
    assert (report.behind, report.changed, ci.get("rag/answer@production").version) == ([], [], 2)


def test_a_prompt_is_found_edited_and_released_by_keyboard(site, starters, visit):
    ann = visit("editor")

    def tab_to(target):
        target.wait_for()
        for _ in range(60):
            if target.evaluate("each => each === document.activeElement"):
                return ann.page.keyboard
            ann.page.keyboard.press("Tab")
        raise AssertionError(f"{target} cannot be reached")

    tab_to(ann.page.get_by_role("searchbox")).type("Summarises")
    expect(ann.page.locator("#results .name")).to_have_text(["summary"])
    tab_to(ann.link("summary")).press("Enter")
    tab_to(ann.link("Edit")).press("Enter")
    tab_to(ann.field("Text")).type("Please. ")
    ann.page.keyboard.press("Control+s")
    tab_to(ann.link("Release version 2…")).press("Enter")
    tab_to(ann.button("Release to production")).press("Enter")
    ann.is_told("production now points to version 2")
    assert "Please. " in site.direct.get("summary@production").render(text="x")
