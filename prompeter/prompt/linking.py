"""Resolves what templates extend, include and import, once, and checks the result."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from prompeter import limits
from prompeter.errors import NotFoundError, Problem, RenderError, TemplateError, brief, did_you_mean
from prompeter.names import Ref, fold, name_key, parse_ref, without_suffix
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.templates.base import Reference, Template
from prompeter.templates.document import TemplateLike, to_document, validate

Fetch = Callable[[Ref], LinkedTemplate]
"""Returns a stored version, or raises NotFoundError."""


class Draft(NamedTuple):
    """A validated template and the name that it is to have."""

    name: str
    template: Template


class Linked(NamedTuple):
    """By the key of each draft: its prompt, with bases before children, or why it has none."""

    prompts: dict[str, LinkedTemplate]
    errors: dict[str, TemplateError]


def nothing_stored(ref: Ref) -> LinkedTemplate:
    raise NotFoundError(f"there is no prompt {ref.name!r}.", code="name_not_found", details={"name": ref.name})


def candidates(target: str) -> list[Ref]:
    """Return what a name in a template can mean: itself, or itself less a file's suffix."""
    name, at, selector = target.partition("@")
    return [parse_ref(spelling + at + selector) for spelling in dict.fromkeys((name, without_suffix(name)))]


def neighbour(target: str, name: str) -> str | None:
    """Return the target as a name in the folder of the template `name`, unless that is the template itself."""
    folder, slash, _ = name.rpartition("/")
    with suppress(NotFoundError):
        if slash and all(ref.key != fold(name) for ref in candidates(f"{folder}/{target}")):
            return f"{folder}/{target}"
    return None


def draft_prompt(
    name: str,
    template: Template,
    dependencies: Mapping[str, LinkedTemplate],
    options: RenderOptions,
    filters: Iterable[str] = (),
) -> LinkedTemplate:
    """Return a prompt that is known to compile; `filters` names those that the application will supply."""
    prompt = LinkedTemplate(name, None, to_document(template), dependencies, options, model=template)
    try:
        prompt.renderer.verify(filters)
    except RenderError as error:
        raise TemplateError(str(error)) from None
    return prompt


def link(
    drafts: Mapping[str, Draft],
    fetch: Fetch,
    options: RenderOptions,
    filters: Iterable[str] = (),
    progress: Callable[[], object] = lambda: None,
    invalid: Mapping[str, str] | None = None,
) -> Linked:
    """Link drafts, given by key, to each other, and to stored versions where no draft has the name.

    `invalid` has the names of files that could not be read: no child may fall back on their stored versions.
    """
    linker = _Linker(drafts, fetch, options, tuple(filters), invalid or {})
    for key in linker.order():
        try:
            linker.prompts[key] = linker.link(key)
        except TemplateError as error:
            linker.errors[key] = error
        progress()
    return Linked(linker.prompts, linker.errors)


def link_templates(
    templates: Iterable[tuple[str, TemplateLike]], fetch: Fetch, options: RenderOptions, filters: Iterable[str] = ()
) -> dict[str, LinkedTemplate]:
    """Validate and link named templates. Return them by key, bases first, or raise with every problem."""
    drafts: dict[str, Draft] = {}
    invalid: dict[str, str] = {}
    problems: list[Problem] = []
    for name, template in templates:
        try:
            key = name_key(name)
        except TemplateError as error:
            problems += error.problems
            continue
        try:
            if key in drafts:
                raise TemplateError(f"this and {drafts[key].name!r} are one name, since case is ignored. Rename one.")
            drafts[key] = Draft(name, validate(template))
        except TemplateError as error:
            invalid[key] = name
            problems += error.within(name).problems
    prompts, errors = link(drafts, fetch, options, filters, invalid=invalid)
    problems += (problem for key, error in errors.items() for problem in error.within(drafts[key].name).problems)
    if problems:
        raise TemplateError(*problems)
    return prompts


def link_one(draft: Draft, fetch: Fetch, options: RenderOptions, filters: Iterable[str] = ()) -> LinkedTemplate:
    key = fold(draft.name)
    prompts, errors = link({key: draft}, fetch, options, filters)
    if errors:
        raise errors[key]
    return prompts[key]


class _Linker:
    def __init__(
        self,
        drafts: Mapping[str, Draft],
        fetch: Fetch,
        options: RenderOptions,
        filters: tuple[str, ...],
        invalid: Mapping[str, str],
    ) -> None:
        self._drafts, self._fetch, self._options, self._filters = drafts, fetch, options, filters
        self._names = {**invalid, **{key: draft.name for key, draft in drafts.items()}}
        self.prompts: dict[str, LinkedTemplate] = {}
        self.errors: dict[str, TemplateError] = {}
        self._references: dict[str, list[Reference]] = {}
        self._stored: dict[Ref, LinkedTemplate | NotFoundError] = {}  # All children of one batch get the same base.

    def order(self) -> list[str]:
        """Return the drafts that parse and are in no cycle, bases first."""
        graph: dict[str, dict[str, Reference]] = {}
        for key, draft in self._drafts.items():
            try:
                self._references[key] = references = draft.template.references()
                graph[key] = {base: r for r in references if (base := self._draft_named(self._located(r, key), key))}
            except TemplateError as error:
                self.errors[key] = error
        while any(graph.values()):
            try:
                return [key for key in TopologicalSorter(graph).static_order() if key in graph]
            except CycleError as error:
                cycle = error.args[1][::-1]
                for index, key in enumerate(cycle[:-1]):
                    path = [self._drafts[k].name for k in (*cycle[index:-1], *cycle[: index + 1])]
                    self.errors[key] = _refuse(graph.pop(key)[cycle[index + 1]], _cycle(path))
        return list(graph)

    def _located(self, reference: Reference, by: str) -> Reference:
        """Return the reference as seen from the root. It means a neighbour only if the root has no such name."""
        beside = neighbour(reference.target, self._drafts[by].name)
        if beside is None or self._exists(reference, by):
            return reference
        moved = reference._replace(target=beside)
        return moved if self._exists(moved, by) else reference

    def _exists(self, reference: Reference, by: str) -> bool:
        if self._draft_named(reference, by):
            return True
        for ref in candidates(reference.target):
            with suppress(NotFoundError):
                return bool(self._get(ref))
        return False

    def _draft_named(self, reference: Reference, by: str) -> str | None:
        try:
            refs = candidates(reference.target)
        except NotFoundError as error:
            raise _refuse(reference, str(error)) from None
        # A digest may be that of a draft, as in an exported folder; a number or a label is always stored.
        drafted = (r.key for r in refs if r.selector == "latest" or (r.digest and r.key != by))
        return next((key for key in drafted if key in self._names), None)

    def link(self, key: str) -> LinkedTemplate:
        name, template = self._drafts[key]
        dependencies = {}
        for reference in self._references[key]:
            if reference.target not in dependencies:
                dependencies[reference.target] = base = self._resolve(self._located(reference, key), key)
                if base.depth >= limits.INHERITANCE_DEPTH:
                    message = f"extends and includes go deeper than the limit of {limits.INHERITANCE_DEPTH}."
                    raise _refuse(reference, message)
                if base.version is not None and (path := _path_back(reference.target, base, key, set())):
                    raise _refuse(reference, _cycle([name, *path]))
        return draft_prompt(name, template, dependencies, self._options, self._filters)

    def _resolve(self, reference: Reference, by: str) -> LinkedTemplate:
        refs = candidates(reference.target)
        if key := self._draft_named(reference, by):
            if key in self.prompts and self.prompts[key].digest.startswith(refs[0].digest or ""):
                return self.prompts[key]
            if not refs[0].digest:
                raise _refuse(reference, f"this needs {self._names[key]!r}, which is invalid. Fix that first.")
        *others, last = refs
        for ref in others:
            with suppress(NotFoundError):
                return self._get(ref)
        try:
            return self._get(last)
        except NotFoundError as error:
            drafts = (name for key, name in self._names.items() if key != by)
            reason = f"{error}{'' if error.details.get('suggestion') else did_you_mean(last.name, drafts)}"
            raise _refuse(reference, f"cannot find {brief(reference.target)}: {reason}") from None

    def _get(self, ref: Ref) -> LinkedTemplate:
        if ref not in self._stored:
            try:
                self._stored[ref] = self._fetch(ref)
            except NotFoundError as error:
                self._stored[ref] = error
        if isinstance(found := self._stored[ref], NotFoundError):
            raise found.with_traceback(None)
        return found


def _path_back(target: str, prompt: LinkedTemplate, key: str, seen: set[str]) -> list[str] | None:
    """Find a way from a stored prompt to the name `key` along references that name no version.

    Pins make such a loop finite, but every import would give both names a new version that is one level deeper.
    """
    if parse_ref(target).selector != "latest" or prompt.ref in seen:
        return None
    seen.add(prompt.ref)
    if fold(prompt.name) == key:
        return [prompt.name]
    paths = (_path_back(*dependency, key, seen) for dependency in prompt.dependencies.items())
    return next(([prompt.name, *path] for path in paths if path), None)


def _cycle(names: list[str]) -> str:
    shown = names if len(names) <= 12 else [*names[:6], "...", *names[-3:]]
    return f"templates form a cycle: {' -> '.join(shown)}. Move the shared part into a template of its own."


def _refuse(reference: Reference, message: str) -> TemplateError:
    return TemplateError(Problem(message, reference.field, reference.line))
