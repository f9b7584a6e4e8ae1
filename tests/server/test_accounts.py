"""Users, tokens, signing in, and the guards on the forms."""

import re
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from prompeter import AccessError, ConflictError, InvalidArgumentError, NotFoundError, Registry
from prompeter.registry import database_admin
from prompeter.server import sessions, tokens
from tests.servers import wait_until

PASSWORD = "correct horse ✓"
TWICE = {"password": PASSWORD, "again": PASSWORD}


@pytest.fixture
def browser(served):
    with httpx.Client(base_url=served.url, follow_redirects=True, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def ann(served, browser):
    """An editor who has set a password, and is signed in."""
    served.direct.admin.add_user("Ann", "editor")
    assert "<bdi>Ann</bdi> · editor" in browser.post(served.direct.admin.invite("ann"), data=TWICE).text


def form_token(page):
    return {"form_token": re.search(r'name="form_token" value="(\w+)"', page.text)[1]}


def test_the_first_admin_is_made_by_a_link_and_then_all_such_links_are_dead(served, browser):
    database = served.service.backend.database
    served.token("robot", "admin")
    first, second = sessions.new_setup_link(database), sessions.new_setup_link(database)
    assert 'type="password"' in browser.get("/").text and "setup" not in browser.get("/").text
    assert "the two passwords differ" in browser.post(first, data=TWICE | {"name": "Ann", "again": "x"}).text.lower()
    assert browser.post(first, data={"name": "Ann", "password": "short", "again": "short"}).status_code == 400
    assert "&lt;b&gt;" in browser.post(first, data=TWICE | {"name": '"><b>'}).text
    assert "</bdi> · admin" in browser.post(first, data=TWICE | {"name": "Ann"}).text
    assert [browser.get(link).status_code for link in (first, second)] == [404, 404]
    assert browser.post(second, data=TWICE | {"name": "Eve"}).status_code == 404
    assert sessions.new_setup_link(database) is None


def test_links_expire(served, browser, monkeypatch):
    monkeypatch.setattr(sessions, "SETUP_LIFE", timedelta(seconds=-1))
    monkeypatch.setattr(database_admin, "INVITATION_LIFE", timedelta(seconds=-1))
    served.direct.admin.add_user("ann", "editor")
    for link in (served.direct.admin.invite("ann"), sessions.new_setup_link(served.service.backend.database)):
        assert browser.post(link, data=TWICE | {"name": "eve"}).status_code == 404


def test_signing_in_making_a_token_and_signing_out(served, browser, ann):
    browser.post("/sign-out", data=form_token(browser.get("/")))
    assert browser.get("/").url.path.endswith("/sign-in") and browser.get("/openapi.json").status_code == 401
    for name, password in (("ann", "wrong password"), ("nobody", PASSWORD), ("a\0", ""), ("", "")):
        assert browser.post("/sign-in", data={"name": name, "password": password}).status_code == 401
    home = browser.post("/sign-in", data={"name": " ANN ", "password": PASSWORD})
    cookie = home.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and f"Path={httpx.URL(served.url).path}/" in cookie
    assert "script-src 'self';" in home.headers["content-security-policy"] and "<script>" not in home.text
    assert browser.get(re.search(r'stylesheet" href="/\w+(.*?)"', home.text)[1]).status_code == 200
    assert browser.get("/openapi.json").status_code == 200 and browser.get("/api/v1/me").status_code == 401
    token = re.search(r"ppt_[\w-]+", browser.post("/settings/tokens/create", data=form_token(home)).text)[0]
    assert Registry(served.url, token=token).admin.me() == ("Ann", "editor", False, True)
    stored = Path(served.db).read_bytes()
    assert b"$argon2id$" in stored
    assert [secret for secret in (token, PASSWORD, browser.cookies[sessions.COOKIE]) if secret.encode() in stored] == []


def test_an_invitation_works_once_and_ends_other_sessions(served, browser, ann):
    old, link = browser.cookies[sessions.COOKIE], served.direct.admin.invite("ann")
    assert [browser.post(link, data=TWICE).status_code for _ in range(2)] == [200, 404]
    assert sessions.user_of(served.service.backend.database, old) is None
    served.direct.admin.disable("ann")
    assert browser.get("/").url.path.endswith("/sign-in")
    assert browser.post("/sign-in", data={"name": "ann", "password": PASSWORD}).status_code == 401


def test_forms_from_other_sites_are_refused(served, browser, ann):
    valid = form_token(browser.get("/"))
    for headers in ({"Origin": "https://evil.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert browser.post("/settings/tokens/create", data=valid, headers=headers).status_code == 403
        assert browser.post("/sign-in", data={"name": "ann", "password": PASSWORD}, headers=headers).status_code == 403
    for fields in ({}, {"form_token": "ø"}):
        assert browser.post("/settings/tokens/create", data=fields).status_code == 403
    assert served.direct.admin.tokens() == []
    assert browser.post(
        "/settings/tokens/create", data=valid, headers={"Origin": str(httpx.URL(served.url).copy_with(path=""))}
    ).is_success
    assert browser.post("/sign-in", content=b"x" * 70_000).status_code == 413


def test_failed_sign_ins_are_limited_and_do_not_lock_out_other_addresses(served, browser, ann):
    wrong, right = ({"name": "ann", "password": password} for password in ("wrong password", PASSWORD))
    assert [browser.post("/sign-in", data=wrong).status_code for _ in range(11)] == [401] * 10 + [429]
    assert browser.post("/sign-in", data=right).headers["retry-after"] == "900"
    assert browser.post("/sign-in", data=right, headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 200


@pytest.mark.parametrize(
    ("name", "status"),
    [("evil.example", 400), ("127.0.0.1.evil.example", 400), ("a b", 400), ("localhost:1", 200), ("[::1]:80", 200)],
)
def test_the_host_is_checked(served, browser, name, status):
    assert browser.get("/sign-in", headers={"Host": name}).status_code == status
    assert browser.get("/healthz", headers={"Host": name}).json()["status"] == "ok"


def test_the_last_admin_stays_and_every_change_is_logged(team):
    admin = team.registry("admin").admin
    assert pytest.raises(ConflictError, admin.disable, "ADMIN").value.code == "last_admin"
    pytest.raises(ConflictError, team.direct.admin.set_role, "admin", "releaser")
    admin.add_user("ann@example.com", "admin")
    pytest.raises(ConflictError, admin.add_user, "Ann@example.com", "viewer")
    pytest.raises(InvalidArgumentError, admin.add_user, "two\nlines", "viewer")
    assert "Did you mean 'admin'?" in str(pytest.raises(NotFoundError, admin.invite, "admn").value)
    admin.protect("Live", 1)
    assert admin.protect("live").approvals == 1
    admin.revoke_token(admin.create_token("ann@example.com", "CI"))
    admin.disable("admin")
    pytest.raises(AccessError, admin.users)
    logged = [(event.author, event.action) for event in team.direct.admin.log(5)]
    assert logged == [
        ("admin", action)
        for action in ("user disabled", "token revoked", "token created", "label protected", "user added")
    ]


@pytest.mark.parametrize("action", ["revoke", "disable", "demote"])
def test_a_change_made_elsewhere_reaches_the_server(served, monkeypatch, action):
    monkeypatch.setattr(tokens, "FRESH_SECONDS", 0.2)
    editor, admin = served.registry("editor"), served.direct.admin
    editor.publish("a", {"template": "x"})
    served.service.tokens.refresh()
    {
        "revoke": lambda: admin.revoke_token(admin.tokens()[0].id),
        "disable": lambda: admin.disable("editor"),
        "demote": lambda: admin.set_role("editor", "viewer"),
    }[action]()

    def is_refused():
        try:
            editor.tag("k", "a")
        except AccessError:
            return True

    wait_until(is_refused)


def test_anyone_may_revoke_their_own_token(served):
    admin = served.registry("viewer").admin
    pytest.raises(AccessError, admin.revoke_token, served.token("editor"))
    assert admin.revoke_token(served.token("viewer")).user == "viewer"
    pytest.raises(AccessError, admin.me)


def test_the_commands(served, cli):
    def run(command, exit_code=0):
        return cli(f"--db {served.url} {command}", exit_code, env={"PROMPETER_TOKEN": served.token("admin")})

    run("user add ci --role editor")
    token = run("token create ci --note Deploys").stdout
    assert re.fullmatch(r"ppt_[\w-]{43}\n", token)
    assert run("user invite ci").stdout.startswith(f"{served.url}/invitation/")
    assert run("user set-role ci viewer").stdout == "ci  viewer\n"
    assert run("user list").stdout == "admin\tadmin\tno password\nci\tviewer\tno password\n"
    listed = run("token list").stdout.splitlines()[1].split("\t")
    assert listed[1::2] == ["ci", "Deploys"] and run(f"token revoke {listed[0]}").stdout.endswith("of ci  revoked\n")
    assert "not valid" in cli(f"--db {served.url} list", 1, env={"PROMPETER_TOKEN": token}).stderr
    assert "PROMPETER_TOKEN" in cli(f"--db {served.url} list", 1).stderr
    run("label protect live --approvals 2")
    assert run("label protected").stdout == "live\t2\n" and "label protected: live" in run("user log").stdout
    assert "Connect to the database itself" in run("db dump out.jsonl", 1).stderr and not Path("out.jsonl").exists()
    cli(f"--db {served.db} db dump out.jsonl")
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600
