"""The bodies of the requests that change a registry. Each is checked as the library checks its arguments."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from prompeter import limits
from prompeter.errors import InvalidArgumentError, TemplateError
from prompeter.names import label_key, name_key, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Fetch, draft_prompt, link_templates
from prompeter.prompt.options import RenderOptions
from prompeter.registry import changes
from prompeter.registry.arguments import attribution, parse_name, parse_names, parse_tag, parse_time, promotion
from prompeter.registry.backend import Backend
from prompeter.registry.permissions import require
from prompeter.registry.rolled_back import fetch_for_edit
from prompeter.storage.query import checked_text
from prompeter.storage.team_records import User
from prompeter.templates.cases import CaseData, validate_cases
from prompeter.templates.document import validate

Number = Annotated[int, Field(ge=1, le=limits.VERSION)]
Template = Annotated[
    dict[str, Any],
    Field(description="A template's fields, as in a YAML file.", examples=[{"template": "Hello, {{ name }}!"}]),
]
Names = Annotated[list[str], Field(max_length=limits.REFS_PER_REQUEST)]
SomeNames = Annotated[Names, Field(min_length=1)]
Cases = Annotated[list[dict[str, Any]], Field(examples=[[{"name": "short", "inputs": {"name": "Ann"}}]])]
Filters = Annotated[Names, Field(description="The Jinja filters that the application supplies.")]
Force = Annotated[bool, Field(description="Go on despite the gate. Without `propose`, this takes the role releaser.")]
Propose = Annotated[bool, Field(description="Open a proposal instead of moving the label.")]


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Draft(Body):
    """A template that is not stored. Its name decides which cases and neighbours it has."""

    name: str = "draft"
    template: Template


Subject = str | Draft
"""A ref or a draft."""


class Linker(NamedTuple):
    """Checks and links the templates in a request."""

    backend: Backend
    options: RenderOptions
    user: User

    def drafts(
        self, templates: Mapping[str, Template], filters: Iterable[str], fetch: Fetch | None = None
    ) -> dict[str, LinkedTemplate]:
        require(self.user, "editor", "send a draft")
        return link_templates(templates.items(), fetch or self.backend.lookup, self.options, filters)


class ChangeBody(Body):
    message: Annotated[str, Field(max_length=limits.MESSAGE_LENGTH, description="Why, for the log.")] = ""
    dry_run: Annotated[bool, Field(description="Check and report, but write nothing.")] = False

    @property
    def writes(self) -> bool:
        return not self.dry_run

    @property
    def is_rollback(self) -> bool:
        return isinstance(self, Rollback)

    @abstractmethod
    def change(self, linker: Linker) -> changes.Change: ...


class Publish(ChangeBody):
    """Templates by name. They may build on each other, and are published all or nothing."""

    templates: dict[str, Template]
    filters: Filters = Field(default_factory=list)
    expect_version: Annotated[int | None, Field(description="Refuse unless this is the latest; 0 means none.")] = None
    is_edit: Annotated[bool, Field(description="For one stored name: link it to no rolled-back base.")] = False

    def change(self, linker: Linker) -> changes.Change:
        fetch = fetch_for_edit(linker.backend, *self.templates) if self.is_edit and len(self.templates) == 1 else None
        return changes.Publish(linker.drafts(self.templates, self.filters, fetch), self.expect_version)


class Import(ChangeBody):
    """Like `Publish`, for templates that come from files: none undoes an edit that was made in the registry."""

    templates: dict[str, Template]
    filters: Filters = Field(default_factory=list)
    cases: dict[str, Cases] = Field(default_factory=dict)
    only_samples: Annotated[Names, Field(description="The names in `cases` that keep their other cases.")] = []
    label: str | None = None
    force: Force = False
    propose: Propose = False
    overwrite: bool = False
    compare_only: Annotated[bool, Field(description="Only give each template's status.")] = False

    @property
    def writes(self) -> bool:
        return not self.dry_run and not self.compare_only

    def change(self, linker: Linker) -> changes.Change:
        drafts, label = (
            linker.drafts(self.templates, self.filters),
            None if self.label is None else label_key(self.label),
        )
        cases = {name_key(name): _valid(listed) for name, listed in self.cases.items()}
        return changes.Import(
            drafts,
            label,
            self.force,
            self.overwrite,
            self.compare_only,
            cases,
            self.propose,
            list(map(name_key, self.only_samples)),
        )


class CopiedVersion(Body):
    name: str
    number: Number
    template: Template
    dependencies: Annotated[dict[str, str], Field(description="For each include, a version in this copy.")] = {}
    author: str = ""
    message: str = ""
    created_at: Annotated[AwareDatetime | None, Field(strict=False)] = None
    labels: Names = Field(default_factory=list)
    tags: Names = Field(default_factory=list)


class Copy(ChangeBody):
    """The versions of another tool's registry, under their own numbers."""

    versions: list[CopiedVersion]
    source: Annotated[str, Field(max_length=limits.NAME_LENGTH)]
    filters: Filters = Field(default_factory=list)
    tag: str | None = None
    only_forward: bool = False
    force: Force = False

    def change(self, linker: Linker) -> changes.Change:
        versions = _link_copies(self.versions, checked_text("source", self.source), linker, self.filters)
        tag = None if self.tag is None else parse_tag(self.tag)
        return changes.Copy(versions, self.source, tag, self.only_forward, self.force)


class Relink(ChangeBody):
    name: str

    def change(self, linker: Linker) -> changes.Change:
        return changes.Relink(parse_name(self.name))


class SetLabel(ChangeBody):
    label: str
    refs: SomeNames
    force: Force = False
    propose: Propose = False

    def change(self, linker: Linker) -> changes.Change:
        return changes.SetLabel(label_key(self.label), list(map(parse_ref, self.refs)), self.force, self.propose)


class RemoveLabel(ChangeBody):
    label: str
    names: SomeNames
    propose: Propose = False

    def change(self, linker: Linker) -> changes.Change:
        return changes.RemoveLabel(label_key(self.label), parse_names(self.names), self.propose)


class Promote(ChangeBody):
    source: str
    target: str
    names: Annotated[Names, Field(description="With none, all that has the label `source`.")] = []
    force: Force = False
    propose: Propose = False

    def change(self, linker: Linker) -> changes.Change:
        return promotion(self.source, self.target, self.names)._replace(force=self.force, propose=self.propose)


class CompareLabels(ChangeBody):
    source: str
    target: str

    @property
    def writes(self) -> bool:
        return False

    def change(self, linker: Linker) -> changes.Change:
        return promotion(self.source, self.target, ())._replace(force=True, compare_only=True)


class Rollback(ChangeBody):
    """With no names, this undoes a release: by default the newest that is not yet undone."""

    label: str
    names: Names = Field(default_factory=list)
    release: Annotated[int, Field(ge=1)] | None = None

    def change(self, linker: Linker) -> changes.Change:
        return changes.Rollback(label_key(self.label), parse_names(self.names), self.release)


class Archive(ChangeBody):
    names: SomeNames
    archived: Annotated[bool, Field(description="False restores the names.")] = True

    def change(self, linker: Linker) -> changes.Change:
        return changes.Archive(parse_names(self.names), self.archived)


class Purge(ChangeBody):
    ref: str

    def change(self, linker: Linker) -> changes.Change:
        return changes.Purge(parse_ref(self.ref))


class Rename(ChangeBody):
    old: str
    new: str

    def change(self, linker: Linker) -> changes.Change:
        name_key(self.new)
        return changes.Rename(parse_name(self.old), self.new)


class Tag(ChangeBody):
    word: str
    names: SomeNames
    present: Annotated[bool, Field(description="False removes the tag.")] = True

    def change(self, linker: Linker) -> changes.Change:
        return changes.Tag(parse_tag(self.word), parse_names(self.names), self.present)


class SetCases(ChangeBody):
    name: str
    cases: Cases

    def change(self, linker: Linker) -> changes.Change:
        return changes.SetCases(parse_name(self.name), _valid(self.cases))


class Approve(ChangeBody):
    number: Number

    def change(self, linker: Linker) -> changes.Change:
        return changes.Approve(self.number)


class Reject(ChangeBody):
    number: Number

    def change(self, linker: Linker) -> changes.Change:
        return changes.Reject(self.number)


def label_keys(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(label_key, labels)))


def _valid(cases: Cases) -> list[CaseData]:
    return [case.data() for case in validate_cases(cases)]


def _link_copies(
    versions: list[CopiedVersion], source: str, linker: Linker, filters: Iterable[str]
) -> list[changes.CopiedVersion]:
    """Link copied versions to each other. Their author is the user, and the message says whom the source names."""
    given = {(name_key(version.name), version.number): version for version in versions}
    if len(given) < len(versions):
        raise InvalidArgumentError("a version is listed twice.")
    labelled = Counter((key, label) for (key, _), version in given.items() for label in label_keys(version.labels))
    for (name, label), count in labelled.items():
        if count > 1:
            raise InvalidArgumentError(f"{label!r} is on {count} versions of {name!r}.", code="name_given_twice")
    linked: dict[tuple[str, int], LinkedTemplate] = {}

    def link(key: tuple[str, int], depth: int) -> LinkedTemplate:
        if key not in linked:
            version = given[key]
            template, bases = validate(version.template), {}
            for target, _, _ in template.references():
                base = parse_ref(version.dependencies.get(target, target))
                if (base.key, base.version) not in given or depth >= limits.INHERITANCE_DEPTH:
                    raise TemplateError(
                        f"{version.name}@{version.number}: {target!r} is no version that it can include."
                    )
                bases[target] = link((base.key, base.version or 0), depth + 1)
            draft = draft_prompt(version.name, template, bases, linker.options, filters)
            if draft.depth > limits.INHERITANCE_DEPTH:
                raise TemplateError(f"{version.name}: includes go deeper than the limit of {limits.INHERITANCE_DEPTH}.")
            linked[key] = draft.stored_as(version.name, version.number, bases)
        return linked[key]

    def copied(key: tuple[str, int]) -> changes.CopiedVersion:
        version = given[key]
        credit = f"(by {version.author} in {source})" if version.author not in ("", linker.user.name) else ""
        signed = attribution(linker.user.name, f"{version.message} {credit}".strip())
        labels, tags = label_keys(version.labels), list(map(parse_tag, version.tags))
        created_at = version.created_at and parse_time(version.created_at)
        return changes.CopiedVersion(link(key, 0), version.number, signed, created_at, labels, tags)

    return list(map(copied, sorted(given)))
