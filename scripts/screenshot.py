"""Takes the manual's picture of the editor again: `.venv/bin/python -m scripts.screenshot`. It needs Chromium."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.helpers import PROMPTS, ROOT
from tests.page.visitors import Visitor, chromium
from tests.serving import Host

with TemporaryDirectory() as folder, Host() as host, host.serving(str(Path(folder, "starters.db"))) as site:
    site.direct.import_files(PROMPTS, label="production")
    with chromium() as browser, Visitor(browser, site, "ann", "editor", viewport={"width": 1200, "height": 780}) as ann:
        wording = ann.go("/edit/summary").field("Text")
        wording.fill(wording.input_value().replace("sentences.\n", "sentences. Write in {{ language }}.\n"))
        ann.sees("New required input", "#verdict").page.screenshot(path=ROOT / "docs/page.png")
