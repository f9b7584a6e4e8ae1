import socket

import pytest

from prompeter import BreakingChangeError, InvalidArgumentError
from prompeter.registry.webhook_addresses import ALLOW_PRIVATE, checked_url
from prompeter.server import service, webhooks
from tests.helpers import text
from tests.servers import wait_until


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(service, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(webhooks, "RETRY_SECONDS", (0.01, 0.01, 0.01))


def drained(served):
    served.service.start()
    wait_until(lambda: not any(webhook.pending for webhook in served.direct.admin.webhooks()))
    return served.direct.admin.webhooks()


def test_versions_releases_and_proposals_arrive_signed_and_in_order(team, receiver):
    editor, ann = team.registry("editor"), team.registry("ann", "releaser")
    webhook, secret = team.registry("admin").admin.add_webhook(receiver.url)
    digest = team.direct.publish("faq", text("Tré {{ q }}"), message="Blåbær").digest
    pytest.raises(BreakingChangeError, editor.set_label, "production", editor.publish("faq", text("{{ x }}")).ref)
    editor.set_label("production", "faq@3", dry_run=True)
    ann.approve(editor.propose("production", "faq@3").number)
    ann.rollback("production")
    ann.reject(editor.propose("production", "faq@2").number)
    assert drained(team) == [webhook._replace(last_result="HTTP 204")] and "hidden" not in repr(webhook)
    messages = receiver.messages(secret)
    assert [message["type"] for message in messages] == [
        *("version.published", "version.published", "proposal.opened", "release.created", "proposal.released"),
        *("release.created", "proposal.opened", "proposal.rejected"),
    ]
    versions = [{"name": "faq", "version": 3, "digest": digest}]
    assert messages[0]["data"] == {"versions": versions, "author": "tester", "message": "Blåbær"}
    assert messages[5]["data"]["is_rollback"] and messages[4]["data"]["release"] == messages[3]["data"]["number"]
    assert messages[5]["data"]["moves"] == [{"name": "faq", "version": 1, "previous": 3, "forced": False}]


def test_a_delivery_waits_for_a_server_and_is_retried_under_one_id(served, receiver):
    _, secret = served.direct.admin.add_webhook(receiver.url, ["release"])
    served.direct.set_label("live", served.direct.publish("a", text("x")).ref)
    assert served.direct.admin.webhooks()[0].pending == 1
    receiver.statuses += [500, 302]
    drained(served)
    assert [message["type"] for message in receiver.messages(secret)] == ["release.created"] * 3
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 1


def test_it_gives_up_in_the_end_and_stops_at_410(served, receiver, caplog):
    served.direct.admin.add_webhook(receiver.url)
    receiver.statuses += [500] * 4 + [410]
    served.direct.publish("a", text("1"))
    assert drained(served)[0].last_result == "HTTP 500" and "gave up" in caplog.text and "hidden" not in caplog.text
    served.direct.publish("a", text("2"))
    assert drained(served)[0].disabled
    served.direct.publish("a", text("3"))
    assert (served.direct.admin.webhooks()[0].pending, len(receiver.requests)) == (0, 5)


def test_a_silent_receiver_holds_up_no_other(served, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        served.direct.admin.add_webhook(f"http://127.0.0.1:{silent.getsockname()[1]}")
        served.direct.admin.add_webhook(receiver.url)
        served.direct.publish("a", text("1"))
        first, second = drained(served)
    assert first.last_result.startswith("no answer") and second.last_result == "HTTP 204"


def test_the_commands(served, receiver, cli):
    served.service.start()
    secret = cli(f"--db {served.db} webhook add '{receiver.url}' --topic version,release").stdout.strip()
    assert cli(f"--db {served.db} webhook test 1").stdout == "HTTP 204\n"
    assert receiver.messages(secret)[0]["type"] == "webhook.test"
    listed = cli(f"--db {served.db} webhook list").stdout
    assert listed == f"1\t127.0.0.1:{receiver.server_port}\tversion, release\t0\tHTTP 204\n"
    cli(f"--db {served.db} webhook remove 1")
    assert "there is no webhook 1" in cli(f"--db {served.db} webhook test 1", 1).stderr


@pytest.mark.parametrize(
    "address",
    [
        "localhost",
        "A.Localhost.",
        "127.0.0.1",
        "0x7f.1",
        "2130706433",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "[::1]",
        "[fd00::1]",
        "[fe80::1]",
        "[::ffff:127.0.0.1]",
        "[::127.0.0.1]",
        "[64:ff9b::a00:1]",
        "[2002:a00:1::]",
    ],
)
def test_a_private_address_is_refused_without_connecting(address):
    error = pytest.raises(InvalidArgumentError, checked_url, f"https://{address}/x", allow_private=False).value
    assert error.code == "private_address" and checked_url(f"https://{address}/x", allow_private=True)


@pytest.mark.parametrize(
    "url",
    [
        "file:///etc/x",
        "http://",
        "http://a:b@c.example",
        "http://a:99999",
        "http://a/\r\nb",
        "http://[::1%25x]/",
        "a.example",
    ],
)
def test_a_malformed_url_is_refused(url):
    assert pytest.raises(InvalidArgumentError, checked_url, url, allow_private=True).value.code == "invalid_webhook_url"


def test_a_name_that_leads_to_a_private_address_is_refused_when_sending(served, receiver, monkeypatch):
    def to_loopback(host, port, *, flags=0, look_up=socket.getaddrinfo, **options):
        return look_up(host if flags else "127.0.0.1", port, flags=flags, **options)

    monkeypatch.delenv(ALLOW_PRIVATE)
    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    pytest.raises(InvalidArgumentError, served.direct.admin.add_webhook, receiver.url)
    served.direct.admin.add_webhook(f"http://hooks.invalid:{receiver.server_port}")
    served.direct.publish("a", text("1"))
    assert (drained(served)[0].last_result, receiver.requests) == ("refused: hooks.invalid is a private address", [])


def test_an_answer_to_a_removed_webhook_does_not_count_for_the_next_with_its_number(served, receiver, monkeypatch):
    admin = served.direct.admin

    def replace_and_answer(_):
        admin.remove_webhook(1)
        admin.test_webhook(admin.add_webhook(receiver.url)[0].number)
        return 410, "HTTP 410"

    admin.test_webhook(admin.add_webhook(receiver.url)[0].number)
    monkeypatch.setattr(webhooks, "_send", replace_and_answer)
    served.service.dispatcher._send_batch(1)
    assert [(each.disabled, each.pending, each.last_result) for each in admin.webhooks()] == [(False, 1, "")]
