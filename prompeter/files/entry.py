"""A template as found in a file, and the choices that govern reading."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypedDict

from prompeter.errors import Problem, TemplateError
from prompeter.files import json_reader, yaml_reader
from prompeter.files.disk import StrPath, real
from prompeter.files.plain_text import doubtful_dollar, foreign_syntax, with_all_names
from prompeter.names import YAML_SUFFIXES
from prompeter.render.lazy import lazy
from prompeter.render.syntaxes import Syntax
from prompeter.templates.base import Template
from prompeter.templates.cases import Case
from prompeter.templates.category import keyword_key
from prompeter.templates.document import validate
from prompeter.templates.model import split_commas


class ReadArguments(TypedDict, total=False):
    """The keyword arguments of the methods that read files. `ReadOptions` explains each."""

    root: StrPath | None
    syntax: Syntax | None
    keywords: str | Iterable[str] | None
    filters: str | Iterable[str] | None
    exclude: str | Iterable[str] | None
    encoding: str | None
    name_column: str
    text_column: str


class Importer(Protocol):
    """Reads another tool's files. The modules in `importers/` have these functions."""

    def claims(self, file: "SourceFile") -> bool:
        """Return whether the file is in this format."""

    def read(self, file: "SourceFile") -> list["Entry"]:
        """Return the templates in a file that this format claims."""


class ReadOptions(NamedTuple):
    """How to read files."""

    root: StrPath | None = None
    """The folder that names are relative to."""
    syntax: Syntax | None = None
    """The syntax of templates that state none."""
    keywords: Sequence[str] = ()
    """Keywords to add to every template."""
    filters: Sequence[str] = ()
    """The Jinja filters that the application will supply."""
    exclude: Sequence[str] = ()
    """Glob patterns of files and folders to skip."""
    encoding: str | None = None
    name_column: str = "name"
    text_column: str = "prompt"
    importers: Sequence[Importer] = ()
    """Each is asked whether it claims a file before that is read as one of ours."""

    def real_root(self) -> Path:
        return real("prompts" if self.root is None else self.root)

    def below_root(self, folder: Path) -> tuple[str, ...]:
        """Return the segments that the names of a folder's files start with; none outside the root."""
        where, root = real(folder), self.real_root()
        return where.relative_to(root).parts if where.is_relative_to(root) else ()


class SourceFile:
    """A file that has been read and is yet to be understood."""

    def __init__(self, path: Path, text: str, options: ReadOptions) -> None:
        self.path, self.text, self.options = path, text, options
        self.suffix = path.suffix.lower()

    @lazy
    def data(self) -> Any:
        """The content of a YAML or JSON file, and None for any other."""
        if self.suffix in YAML_SUFFIXES:
            return yaml_reader.load(self.text)
        return json_reader.load(self.text) if self.suffix == ".json" else None

    @property
    def has_github_suffix(self) -> bool:
        """Whether this is named like `sum.prompt.yml`, as the files of GitHub Models are."""
        return self.path.stem.lower().endswith(".prompt")

    def origin(self) -> "Origin":
        """Return what finds the line of a problem in this file, by its field if the file is YAML or JSON."""
        if self.data is None:
            return Origin(self.path, lambda problem: problem.line)
        return Origin(self.path, partial(yaml_reader.locate, self.text))

    def importer(self) -> Importer | None:
        """Return the reader of the other tool's format that this file is in, if any."""
        return next((importer for importer in self.options.importers if importer.claims(self)), None)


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
    stem: str | None = None
    """For a row of a sheet: its title as a name, to which a number is added if other rows have it too."""
    cases: Sequence[Case] = ()
    """The sample inputs or test data that another tool's file holds beside its prompt."""
    is_foreign: bool = False
    """Whether the file is in another tool's format, so that it must never be written."""
    companions: Sequence[Path] = ()
    """The resolved paths of the other files that were read as parts of this one."""


class PartlyInvalidError(TemplateError):
    """Some of the templates in a file are invalid; `entries` are the others."""

    def __init__(self, entries: list[Entry], *problems: Problem) -> None:
        super().__init__(*problems)
        self.entries = entries


def make_entry(data: dict[str, Any], origin: Origin, options: ReadOptions, notes: Sequence[str] = ()) -> Entry:
    """Apply the reader's choices to what a file said, and validate it."""
    if options.syntax and data.get("syntax") is None and ("template" in data or "messages" in data):
        data["syntax"] = options.syntax
    if options.keywords and isinstance(own := split_commas(data.get("keywords") or []), list):
        present = {keyword_key(str(keyword)) for keyword in own}
        added = {keyword_key(word): word for words in options.keywords for word in split_commas(words)}
        data["keywords"] = own + [word for key, word in added.items() if key not in present]
    try:
        return Entry(validate(data), origin, notes)
    except TemplateError as error:
        raise origin.locate(error) from None


def default_to_variables(data: dict[str, Any], origin: Origin, options: ReadOptions, other_way: str = "") -> None:
    """Have a plain text's ``{{name}}`` filled in, unless it may well be written in another syntax."""
    if data.get("syntax") is not None or options.syntax not in (None, "variables"):
        return
    text, declared = data["template"], data.get("inputs")
    if not options.syntax and (
        doubt := foreign_syntax(text) or doubtful_dollar(text, declared if isinstance(declared, dict) else ())
    ):
        raise origin.locate(TemplateError(doubt._replace(message=doubt.message + other_way, field=("template",))))
    data["syntax"], data["template"] = with_all_names(text)
