"""Signing in, the settings, and what each role sees."""

import httpx
import pytest

from prompeter import AccessError, Registry
from prompeter.registry.webhook_addresses import ALLOW_PRIVATE
from prompeter.server import sessions
from tests.helpers import text
from tests.page.visitors import PASSWORD, expect
from tests.server.receiver import Receiver


def choose_password(visitor, password=PASSWORD):
    visitor.page.get_by_label("at least 10 characters").fill(password)
    visitor.field("The same again").fill(password)
    visitor.page.keyboard.press("Enter")
    return visitor


def test_the_first_admin_invites_a_colleague_who_signs_in_and_arrives_where_she_wanted(site, starters, visit):
    ann = visit(None, sessions.new_setup_link(site.service.backend.database)).expects(400)
    ann.field("Name").fill("Ann")
    choose_password(ann).sees("rag/answer").go("/settings/users").field("Name").fill("Maria")
    ann.button("Add").click()
    link = ann.page.locator("#secret").inner_text()
    ann.button("Sign out").click()
    maria = choose_password(ann.sees("ask an admin").go(link)).sees("Maria · editor", "header").go("/settings")
    for present, answer in (("not my password", "present password is wrong"), (PASSWORD, "password is changed")):
        maria.field("Present password").fill(present)
        choose_password(maria, "another long password").sees(answer)
    maria.button("Sign out").click()
    maria.sees("ask an admin").go("/cases/rag/answer?version=1").field("Name").fill("maria")
    maria.field("Password").fill("another long password")
    maria.page.keyboard.press("Enter")
    maria.sees("Cases, on version 1")


def test_an_admin_manages_users_tokens_labels_and_webhooks(site, visit, monkeypatch):
    def confirm(button, answer):
        ann.button(button).last.click()
        ann.page.get_by_role("dialog").get_by_role("button", name=answer).click()

    monkeypatch.setenv(ALLOW_PRIVATE, "1")
    ann = visit("admin", "/settings/users").expects(409)
    confirm("Disable admin", "Disable")
    ann.sees("admin is the last admin").field("Name").fill("ci")
    ann.page.get_by_label("This is a program").check()
    ann.button("Add").click()
    ann.is_told("Now create its token").menu("It acts as").select_option("ci")
    ann.button("Create").click()
    service = Registry(site.url, token=ann.page.locator("#secret").inner_text())
    ann.go("/settings/users").field("Role of ci").select_option("viewer")
    ann.button("Set the role of ci").click()
    ann.is_told("ci now has the role viewer")
    assert service.admin.me().role == "viewer"
    ann.go("/settings/tokens")
    confirm("Revoke", "Revoke")
    ann.is_told("revoked").go("/settings/labels").button("Protect").click()
    pytest.raises(AccessError, service.admin.me)
    ann.sees("moves only with 1 approval")
    confirm("Unprotect production", "Unprotect")
    with Receiver() as receiver:
        ann.is_told("Any editor").go("/settings/webhooks").field("Address").fill(receiver.url)
        ann.button("Add").click()
        ann.sees("whsec_").link("Done").click()
        ann.button("Send a test").click()
        ann.is_told("on its way")
        confirm("Remove", "Remove")
        ann.is_told("removed").go("/settings/log").sees("Webhook removed").sees("Label unprotected")


@pytest.mark.parametrize(
    ("role", "locked"),
    [
        ("viewer", ["New prompt", "Edit", "New case", "Run", "Rename", "Archive", "Protect"]),
        ("editor", ["Rename", "Archive", "Protect"]),
        ("releaser", ["Protect"]),
        ("admin", []),
    ],
)
def test_a_control_that_a_role_cannot_use_says_why(site, visit, model, role, locked):
    site.direct.publish("faq", text("Hi"))
    screens = {
        "/": ["New prompt"],
        "/cases/faq": ["Edit", "New case"],
        "/playground/faq": ["Run"],
        "/manage/faq": ["Rename", "Archive"],
        "/settings/labels": ["Protect"],
    }
    for path, controls in screens.items():
        ann = visit(role, path)
        for name in controls:
            expect(ann.button(name).or_(ann.link(name))).to_be_enabled(enabled=name not in locked)
            if name in locked:
                ann.sees(f", and yours is {role}.")
    ann.go("/settings/users").sees("Add a user" if role == "admin" else "This is for admins")


@pytest.mark.parametrize("wanted", ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com"])
def test_signing_in_never_leads_to_another_site(site, wanted):
    site.token("viewer")
    sessions.accept_invitation(
        site.service.backend.database, site.direct.admin.invite("viewer").split("/")[-1], PASSWORD
    )
    form = {"name": "viewer", "password": PASSWORD}
    answer = httpx.post(f"{site.url}/sign-in", params={"next": wanted}, data=form, trust_env=False, verify=False)
    assert answer.headers["location"] == f"{httpx.URL(site.url).path}/"
