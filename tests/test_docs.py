"""The manual's examples run, page by page, in the order in which a reader meets them.

A `console` block is commands with their output, and a `pycon` block a doctest; `...` stands for any text.
A command must succeed, unless `$ echo $?` follows it and shows its exit code.
A block is saved as a file when it starts with `# path`, or follows `<!-- file: path -->`.
`$ export NAME=value` holds for the rest of the page, and `$ prompeter serve` runs until its end, on a free port.
"""

import doctest
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.helpers import ROOT, python, write
from tests.providers.model_server import model_server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?^```(\w+)\n(?:# (\S+\.\w+)\n)?(.*?)^```", re.MULTILINE | re.DOTALL)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
DEFAULT_ADDRESS = "http://127.0.0.1:8421"


class Terminal:
    """Runs the commands of one page."""

    def __init__(self, monkeypatch, cleanup):
        self.monkeypatch, self.cleanup, self.address = monkeypatch, cleanup, DEFAULT_ADDRESS

    def run_block(self, block):
        for example in re.split(r"^\$ (?!echo \$\?$)", block, flags=re.MULTILINE)[1:]:
            command, _, shown = example.partition("\n")
            expected, _, expected_code = shown.partition("$ echo $?\n")
            if command == "prompeter serve":
                output, code = self.serve(lines=expected.count("\n")), 0
            else:
                output, code = self.run(command.replace(DEFAULT_ADDRESS, self.address))
            output = output.replace(self.address, DEFAULT_ADDRESS)
            assert doctest.OutputChecker().check_output(expected, output, LOOSELY), f"$ {command}\n{output}"
            assert code == int(expected_code or 0), f"$ {command}\n{output}"

    def run(self, command):
        if exported := re.match(r"export (\w+)=", command):
            value = subprocess.check_output(f"{command}; printenv {exported[1]}", shell=True, text=True).strip()
            assert value, f"$ {command}"
            self.monkeypatch.setenv(exported[1], value)
            return "", 0
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.stdout, done.returncode

    def serve(self, lines):
        """Start a server, and return the first lines that it prints. It takes connections from then on."""
        server = subprocess.Popen(["prompeter", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
        self.cleanup.enter_context(server)
        self.cleanup.callback(server.terminate)
        output = "".join(server.stdout.readline() for _ in range(lines))
        self.address = re.search(r"http://127\.0\.0\.1:\d+", output)[0]
        return output


@pytest.fixture
def terminal(monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:  # A hook's would lead to this repository.
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with ExitStack() as cleanup:
        yield Terminal(monkeypatch, cleanup)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```console" in page.read_text() or ">>>" in page.read_text()],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, terminal, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    variables = {}
    for named_above, language, named_within, block in BLOCK.findall(page.read_text()):
        if named_above or named_within:
            write({named_above or named_within: block})
        elif language == "console":
            terminal.run_block(block)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(block, variables, page.name, None, 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False).failed == 0
            variables = session.globs
        elif language == "python" and page.name == "README.md":
            with model_server() as model:
                monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
                monkeypatch.setenv("OPENAI_API_KEY", "none")
                assert python(block).strip() == "Hello."
            assert model.bodies[0]["messages"][0]["content"] == "You answer the customers of Acme. Be brief."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        if "://" in target:
            continue
        content = (page.parent / target if target else page).read_text(errors="replace")  # It may be a picture.
        headings = re.findall(r"^#+ (.*)", content, re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
