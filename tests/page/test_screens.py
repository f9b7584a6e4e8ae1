"""Every screen is accessible, fits a phone, is small to load, and shows users' text as text."""

import pytest

from tests.page.screens import EMPTY, FULL, fill
from tests.page.visitors import expect

LOOKS = {"light": {}, "dark on a phone": {"color_scheme": "dark", "viewport": {"width": 340, "height": 700}}}
BYTES = """performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize ?? 0), 0)"""


@pytest.fixture(scope="module")
def axe(browser):
    from axe_playwright_python.sync_playwright import Axe

    return Axe()


def faults_of(visitor, axe):
    page = visitor.page
    expect(page.get_by_text("Loading…")).to_have_count(0)
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    faults = [f"{each['id']}: {each['nodes'][0]['html']}" for each in axe.run(page).response["violations"]]
    faults += ["wider than the window"] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
    faults += ["a text became markup"] * page.locator("main :is(script, img)").count()
    return faults + ["larger than 150 kB"] * (page.evaluate(BYTES) > 150_000)


@pytest.mark.parametrize("look", LOOKS)
def test_every_full_screen(site, starters, visit, axe, look):
    fill(site.direct)
    faults = {path: faults_of(visit("admin", path, **LOOKS[look]), axe) for path in FULL}
    assert {path: found for path, found in faults.items() if found} == {}


def test_every_empty_screen_and_those_of_a_stranger(site, visit, axe):
    faults = {path: faults_of(visit("admin", path), axe) for path in EMPTY}
    faults["missing"] = faults_of(visit("admin").expects(404).go("/prompts/none").sees("no prompt 'none'"), axe)
    faults |= {path: faults_of(visit(None, path), axe) for path in ("/sign-in", site.direct.admin.invite("admin"))}
    assert {path: found for path, found in faults.items() if found} == {}
    visit("admin").sees("There are no prompts yet").link("Write the first one").click()
    visit("admin", "/releases").sees("Nothing is live yet. Open a prompt in the library")


def test_the_states_of_the_editor_are_accessible_too(site, starters, visit, axe):
    ann = visit("editor", "/edit/summary").expects(409)
    ann.field("Text").fill("Hello {{ text }")
    assert faults_of(ann.sees("Line 1", "#fields"), axe) == []
    site.direct.publish("summary", {"template": "Theirs {{ text }}"})
    ann.field("Text").fill("Mine {{ other }}")
    ann.sees("could break", "#verdict").button("Save").click()
    assert faults_of(ann.sees("while you were editing"), axe) == []
    ann.link("Cancel").click()
    assert faults_of(ann.sees("Discard what you have typed?", "dialog"), axe) == []
