"""Releasing, promoting, undoing and approving on the page."""

import pytest

from tests.helpers import text
from tests.page.visitors import expect


@pytest.fixture
def team(site):
    """`a` and `b` are in production at version 1, and in staging at version 2."""
    for label, word in (("production", "Old"), ("staging", "New")):
        published = site.direct.publish_many({name: text(word + " {{ q }}") for name in "ab"}, author="editor")
        site.direct.set_label(label, *(prompt.ref for prompt in published))
    return site.direct


def live(registry):
    return {each.name: each.version for each in registry.labels() if each.label == "production"}


def test_a_promotion_and_its_undoing_each_say_what_they_will_do(team, visit):
    ann = visit("editor", "/releases").sees("staging v2", "#waiting")
    ann.button("Promote to production…").click()
    ann.sees("The gate passes this").sees("on 2 prompts")
    expect(ann.page.locator("main ins")).to_have_text(["New"] * 2)
    assert live(team) == {"a": 1, "b": 1}
    ann.page.get_by_label("Why?").fill("It reads better")
    ann.page.reload()
    ann.button("Promote staging to production").dblclick()
    ann.is_told("moved on 2 prompts").sees("Nothing waits").sees("It reads better").link("Undo release 3…").click()
    ann.sees("Version 2 → 1").sees("Takes out version 2").button("Undo release 3").dblclick()
    ann.is_told("Undone")
    assert (live(team), len(team.releases())) == ({"a": 1, "b": 1}, 4)
    ann.button("Promote to production…").click()
    ann.sees("There is nothing to release").sees("a (version 2) is held").go("/releases").field("a").check()
    ann.button("Promote to production…").click()
    ann.sees("brings back wording that was undone earlier, in a.")
    ann.go("/releases").link("Undo release 1…").click()
    ann.sees("Applications that ask for its label production will get an error")


def test_a_confirmation_does_only_what_was_shown(team, visit):
    ann = visit("editor", "/release?do=promote&source=staging&label=production").expects(409)
    team.set_label("staging", team.publish("a", text("Unseen {{ q }}")).ref)
    ann.button("Promote staging to production").click()
    ann.sees("would no longer do what was shown").go("/release?name=b&version=2")
    team.set_label("production", team.publish("b", text("A hotfix {{ q }}")).ref)
    ann.button("Release to production").click()
    ann.sees("would no longer do what was shown")
    team.rollback("production", "b")
    ann.page.reload()
    team.set_label("production", "b@2")
    team.rollback("production", "b")
    ann.button("Release to production").click()
    ann.sees("would no longer do what was shown")
    assert live(team) == {"a": 1, "b": 1}


def test_a_shared_text_is_included_edited_and_brought_to_production_everywhere(site, visit):
    site.direct.publish_many({"tone": text("Be kind."), "a": text("A. "), "b": text('B. {% include "tone" %}')})
    ann = visit("editor", "/edit/a")
    ann.field("Text").press("End")
    ann.page.get_by_text("Include another prompt's wording").click()
    ann.field("Its name").fill("tone")
    ann.button("Insert at the cursor").click()
    ann.sees("A. Be kind.", "#preview").save().link("Release version 2…").click()
    ann.sees("in tone (version 1), which it builds on").sees("Be kind.").button("Release to production").click()
    site.direct.set_label("production", "b")
    ann.is_told("Released").go("/").sees("shared text").go("/edit/tone").field("Text").fill("Be brief.")
    ann.save().link("Release version 2…").click()
    ann.sees("does not change the 2 prompts in production").link("the text's page").click()
    ann.button("Update them to version 2").click()
    ann.sees("production is still on version 1", "#facts").link("Release them to production…").click()
    ann.sees("Takes in the latest version of tone").button("Release to production").click()
    ann.is_told("moved on 2 prompts").go("/prompts/tone").does_not_see("older version")
    assert [site.direct.get(f"{name}@production").render() for name in "ab"] == ["A. Be brief.", "B. Be brief."]
    site.direct.rollback("production", message="Too curt")
    ann.page.reload()
    ann.sees("A release with this text was undone").does_not_see("Release them").go("/prompts/a").sees(
        "undone: Too curt"
    )
    ann.go("/edit/a").sees("version 2 of tone, whose release was undone")


def test_releasing_a_shared_text_points_out_other_drafts_and_can_leave_them_out(site, visit):
    registry, include = site.direct, '{% include "tone" %}'
    registry.publish_many({"tone": text("Kind."), "a": text(f"A {include}"), "b": text(f"B {include}")})
    registry.set_label("production", "a", "b")
    registry.reject(
        registry.propose("production", registry.publish("b", text(f"TODO {include}")).ref).number, author="rita"
    )
    registry.publish("tone", text("Brief."))
    registry.relink("tone")
    ann = visit("editor", "/release?do=spread&name=tone&label=production")
    ann.sees("b also has other unreleased changes").sees("rejected by rita").link("Leave b out").click()
    ann.sees("on 1 prompt,").button("Release to production").click()
    ann.is_told("Released")
    assert live(registry) == {"a": 2, "b": 1}


def test_only_a_releaser_goes_against_the_gate_and_must_say_so(team, visit):
    team.publish("a", text("{{ q }} {{ more }}"))
    ann = visit("editor", "/release?name=a&version=3").sees("New required input 'more'").sees("takes the role releaser")
    expect(ann.button("Release to production")).to_have_count(0)
    bob = visit("releaser", "/release?name=a&version=3")
    bob.button("Release to production").click()
    expect(bob.page.get_by_label("Go on against the gate")).to_be_focused()
    bob.page.get_by_label("Go on against the gate").check()
    bob.button("Release to production").click()
    bob.is_told("Released").sees("against the gate")


def test_a_reviewer_decides_from_the_proposals_screen(team, visit):
    team.admin.protect("production", 2)
    team.set_cases("a", [{"name": "why", "inputs": {"q": "Why?"}}], author="editor")
    ann = visit("editor", "/release?name=a&version=2").sees("only once 2 releasers have approved")
    ann.page.get_by_label("Why?").fill("Customers asked for it")
    ann.button("Propose this").click()
    expect(ann.is_told("Proposed").button("Approve")).to_be_disabled()
    bob = visit("releaser")
    bob.link("1 proposal waits for a decision.").click()
    bob.link("Proposal 1").click()
    for fact in (
        "Customers asked for it",
        "The gate passes",
        "editor added 'why'",
        "Version 2, by editor",
        "1 of 1 case",
    ):
        bob.sees(fact)
    bob.button("Approve").click()
    expect(bob.is_told("It needs 1 more approval").button("Approve")).to_be_disabled()
    (eve := visit("admin", "/proposals/1")).button("Approve and release").click()
    eve.sees("This became release 3")
    assert live(team) == {"a": 2, "b": 1}
    expect(
        ann.go("/releases").sees("protected label takes the role releaser").button("Undo release 3…")
    ).to_be_disabled()


def test_a_proposal_says_why_it_cannot_be_approved_and_can_be_rejected(site, team, visit):
    team.propose("production", "a@2", author="releaser")
    team.propose("production", "b@2", author="editor")
    bob = visit("releaser", "/proposals/1").sees("releaser made proposal 1, and so cannot approve it")
    team.set_cases("b", [{"name": "old", "inputs": {"q": ""}, "prompt": {"contains": "Old"}}])
    bob.go("/proposals/2").sees("Case 'old' now fails").sees("The gate now stops this")
    bob.field("Why do you reject it?").fill("It drops a word")
    bob.button("Reject").click()
    bob.sees("releaser rejected this")
    visit("editor", "/releases").sees("Rejected lately").go("/prompts/b").sees("rejected by releaser: It drops a word")
    team.set_label("production", "a@2")
    bob.go("/proposals/1").sees("This is out of date").button("Withdraw").click()
    bob.sees("releaser withdrew this")
    assert [(each.status, each.reason) for each in team.proposals(closed=True)] == [
        ("rejected", "It drops a word"),
        ("rejected", ""),
    ]
