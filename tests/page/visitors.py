"""Someone at a browser, who finds things by their roles and labels as a screen reader would."""

import shutil
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from prompeter.registry.database_admin import issue
from prompeter.server import sessions
from prompeter.storage.database import Database

try:
    from playwright import sync_api
except ImportError:
    sync_api = None

PASSWORD = "correct horse battery"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def expect(target):
    return sync_api.expect(target)


@contextmanager
def chromium():
    sync_api.expect.set_options(timeout=20_000)
    options = {"executable_path": shutil.which("chromium"), "args": QUIET}
    with sync_api.sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser


def session_cookie(site, name, role=None):
    site.token(name, role)
    with closing(Database(site.db)) as database, database.writing() as transaction:
        return issue(transaction, "session", name, sessions.SESSION_LIFE)


class Visitor:
    def __init__(self, browser, site, name, role=None, **options):
        self.site, self.name, self.errors, self.expected = site, name, [], ""
        self.context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
        self.context.set_default_timeout(20_000)
        self.context.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        if name:
            cookie = session_cookie(site, name, role)
            place = {"domain": "127.0.0.1", "path": f"{urlsplit(site.url).path}/"}
            self.context.add_cookies([{"name": sessions.COOKIE, "value": cookie, **place}])
        self.page = self.context.new_page()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()

    def go(self, path):
        self.page.goto(path if "://" in path else self.site.url + path)
        return self

    def expects(self, *statuses):
        """Announce requests that will fail, since the browser reports each in its console."""
        self.expected = f"Failed to load resource: .*({'|'.join(map(str, statuses))})"
        return self

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def menu(self, name):
        return self.page.get_by_role("combobox", name=name)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True).first

    def sees(self, text, within="main"):
        expect(self.page.locator(within)).to_contain_text(text, use_inner_text=True)
        return self

    def does_not_see(self, text, within="main"):
        expect(self.page.locator(within)).not_to_contain_text(text, use_inner_text=True)
        return self

    def is_told(self, text):
        return self.sees(text, "#notice")

    def act(self, name):
        """Press a button that has the server make the form's fields again, and wait for those."""
        self.page.locator("#fields").evaluate("fields => fields.dataset.isOld = ''")
        self.button(name).first.click()
        expect(self.page.locator("#fields[data-is-old]")).to_have_count(0)

    def save(self, notice="Saved as version"):
        self.button("Save").click()
        return self.is_told(notice)
