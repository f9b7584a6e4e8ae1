"""A template as found in a file, and the choices that govern reading."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from prompeter.errors import Problem, TemplateError
from prompeter.files.disk import StrPath, real
from prompeter.templates.base import Template
from prompeter.templates.category import keyword_key
from prompeter.templates.document import validate
from prompeter.templates.model import split_commas
from prompeter.templates.syntaxes import Syntax, has_jinja_statement


class Reading(NamedTuple):
    """How to read files. These are the keyword arguments of `import_files`, `status` and `check_files`."""

    root: StrPath | None = None
    """The folder that names are relative to."""
    syntax: Syntax | None = None
    """For templates that state none."""
    keywords: Sequence[str] = ()
    """Added to every template."""
    filters: Sequence[str] = ()
    """Jinja filters that the application will supply."""
    exclude: Sequence[str] = ()
    """Glob patterns of files and folders to skip."""
    encoding: str | None = None
    name_column: str = "name"
    text_column: str = "prompt"

    @classmethod
    def of(cls, **choices: Any) -> "Reading":
        """Accept one text where a list of them is wanted."""
        lists: dict[str, Any] = {key: choices.get(key) or () for key in ("keywords", "filters", "exclude")}
        choices.update((key, [words] if isinstance(words, str) else list(words)) for key, words in lists.items())
        return cls(**choices)

    def real_root(self) -> Path:
        return real("prompts" if self.root is None else self.root)

    def below_root(self, folder: Path) -> tuple[str, ...]:
        """Return the segments that the names of a folder's files start with; none outside the root."""
        where, root = real(folder), self.real_root()
        return where.relative_to(root).parts if where.is_relative_to(root) else ()


class NotATemplateError(TemplateError):
    """A file is plainly something else: skipped in a folder, an error when named directly."""


class Origin(NamedTuple):
    """Where a template was read."""

    path: Path
    find_line: Callable[[Problem], int | None] = lambda _: None

    def place(self, problem: Problem) -> Problem:
        return problem._replace(source=str(self.path), line=self.find_line(problem))

    def locate(self, error: TemplateError) -> TemplateError:
        return TemplateError(*map(self.place, error.problems))


class Entry(NamedTuple):
    template: Template
    origin: Origin
    notes: Sequence[str] = ()
    """What was changed or could not be carried over on the way in."""


def make_entry(data: dict[str, Any], origin: Origin, reading: Reading, notes: Sequence[str] = ()) -> Entry:
    """Apply the reader's choices to what a file said, and validate it."""
    if reading.syntax and data.get("syntax") is None and ("template" in data or "messages" in data):
        data["syntax"] = reading.syntax
    if reading.keywords and isinstance(own := split_commas(data.get("keywords") or []), list):
        present = {keyword_key(str(keyword)) for keyword in own}
        added = {keyword_key(word): word for words in reading.keywords for word in split_commas(words)}
        data["keywords"] = own + [word for key, word in added.items() if key not in present]
    try:
        return Entry(validate(data), origin, notes)
    except TemplateError as error:
        raise origin.locate(error) from None


def default_to_variables(data: dict[str, Any], origin: Origin, reading: Reading, state_it: str) -> None:
    """Give a plain text the `variables` syntax, unless it may well be Jinja."""
    if data.get("syntax") is None and not reading.syntax:
        text = data["template"]
        if has_jinja_statement(text):
            message = (
                "this holds {% ... %} but states no syntax, so it could be Jinja or plain text. "
                f"Pass --syntax jinja2, variables or literal{state_it}."
            )
            raise origin.locate(
                TemplateError(Problem(message, ("template",), text.count("\n", 0, text.find("{%")) + 1))
            )
        data["syntax"] = "variables"
