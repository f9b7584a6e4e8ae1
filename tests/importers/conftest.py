from pathlib import Path

import pytest

from prompeter.files.template_file import read_one
from prompeter.importers.reading import read_options
from tests.helpers import draft, write


class Read:
    """A file as an import reads it, with no database."""

    def __init__(self, name, content, beside=None, **options):
        write({name: content, **(beside or {})})
        entry = read_one(Path(name), read_options(**options))
        self.template, self.prompt, self.notes = entry.template, draft(entry.template), " ".join(entry.notes)
        self.cases = [case.data() for case in entry.cases]

    def turns(self, **inputs):
        return [(message["role"], message["content"]) for message in self.prompt.render_messages(**inputs)]


@pytest.fixture
def read():
    return Read
