"""The manual's examples run, page by page, in the order in which a reader meets them.

A `console` block is commands with their output, and a `pycon` block a doctest; `...` stands for any text.
A command must succeed, unless `$ echo $?` follows it and shows its exit code.
A block is saved as a file when it starts with `# path`, or follows `<!-- file: path -->`.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import PROMPTS, ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?^```(\w+)\n(?:# (\S+\.\w+)\n)?(.*?)^```", re.MULTILINE | re.DOTALL)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_commands(block):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONUNBUFFERED": "1"}
    for example in re.split(r"^\$ (?!echo \$\?$)", block, flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        expected, _, exit_code = shown.partition("$ echo $?\n")
        done = subprocess.run(
            command, shell=True, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert doctest.OutputChecker().check_output(expected, done.stdout, LOOSELY), f"$ {command}\n{done.stdout}"
        assert done.returncode == int(exit_code or 0), f"$ {command}\n{done.stdout}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```console" in page.read_text() or ">>>" in page.read_text()],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    if page.name == "README.md":
        shutil.copytree(PROMPTS, "prompts")
    variables = {}
    for named_above, language, named_within, block in BLOCK.findall(page.read_text()):
        if named_above or named_within:
            write({named_above or named_within: block})
        elif language == "console":
            run_commands(block)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(block, variables, page.name, None, 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False).failed == 0
            variables = session.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        if "://" in target:
            continue
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
