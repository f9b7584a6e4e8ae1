"""A Jinja text with the versions that it extends, includes and imports."""

from collections.abc import Iterable, Iterator, Mapping
from traceback import walk_tb
from typing import Any

from jinja2 import Template, nodes
from jinja2.runtime import Context

from prompeter.errors import Problem, PrompeterError, RenderError, TemplateError, did_you_mean, quoted
from prompeter.render.body import Body, PlainBody
from prompeter.render.conditions import Needs
from prompeter.render.inputs import Declared, MissingInputError
from prompeter.render.jinja.analysis import Analysis
from prompeter.render.jinja.budget import emit, within_budget
from prompeter.render.jinja.compiler import compile_source
from prompeter.render.jinja.filters import FILTERS, TESTS
from prompeter.render.jinja.preview import Placeholder
from prompeter.render.jinja.source import (
    TOO_DEEP,
    Source,
    descendants,
    from_pieces,
    imported_names,
    refuse,
    super_levels,
)
from prompeter.render.lazy import lazy
from prompeter.render.values import Filters, Values, copy_containers


class JinjaBody(Body):
    def __init__(self, source: Source, links: Mapping[str, Body], declared: Declared, filters: Filters) -> None:
        self._source = source
        self._links = {target: _as_jinja(links[target]) for target in source.references}
        self._defaults = declared.defaults
        self._supplied = filters
        parent = self._links[source.parent] if source.parent is not None else None
        self._chain: list[JinjaBody] = [self, *parent._chain] if parent else [self]
        self._own_blocks: tuple[str, ...] = tuple(
            dict.fromkeys([*(parent._own_blocks if parent else ()), *source.blocks])
        )
        # A text that only includes another stands for it: it is stripped and overridden like it.
        included = source.sole_include()
        self.blocks = self._links[included].blocks if included else self._own_blocks
        own = [name for name in source.filters if name not in FILTERS]
        self.filters = tuple(dict.fromkeys([*own, *(f for body in self._links.values() for f in body.filters)]))
        self._lacking = [name for name in self.filters if name not in filters]

    def prepare(self) -> None:
        _ = self._compiled

    @lazy
    def _compiled(self) -> Template:
        # A filter that was only named compiles as a stand-in; `render` refuses before it could run.
        filters = dict.fromkeys(self._lacking, str) | dict(self._supplied)
        return compile_source(self._source, {t: body._compiled for t, body in self._links.items()}, filters)

    def render(self, values: Values) -> str:
        if self._lacking:
            raise RenderError(
                f"this needs the filter {quoted(self._lacking)}.",
                code="filter_missing",
                hint="Supply it with filters={...}.",
                details={"filters": self._lacking},
            )
        if self._defaults:
            values = {**{n: copy_containers(d) for n, d in self._defaults.items() if n not in values}, **values}
        try:
            text = within_budget(self._run, self._compiled, values)
        except MissingInputError:
            raise
        except RenderError as error:
            raise RenderError(self._describe(error), code=error.code, details=error.details) from error.__cause__
        except Exception as error:  # A template can make any method of any value fail.
            raise RenderError(self._describe(error)) from error
        return text.strip() if self.blocks else text

    @staticmethod
    def _run(template: Template, values: Any) -> str:
        return emit(template.root_render_func(Context(template.environment, values, None, template.blocks)))

    def _describe(self, error: Exception) -> str:
        if isinstance(error, RecursionError):
            what = "a macro, block or loop calls itself past the limit of nested calls"
        elif isinstance(error, MemoryError):
            what = "the render passes the limit of this process's memory"
        else:
            what = str(error)[:500].rstrip(".") or type(error).__name__
        for frame, line in reversed(list(walk_tb(error.__traceback__))):
            if template := frame.f_globals.get("__jinja_template__"):
                names = (f" of {target!r}" for target, body in self._reach() if body._compiled is template)
                return f"line {template.get_corresponding_lineno(line)}{next(names, '')}: {what}."
        return f"{what}."

    def _reach(self) -> Iterator[tuple[str, "JinjaBody"]]:
        pending, seen = [self], set()
        while pending:
            for target, body in pending.pop()._links.items():
                if body not in seen:
                    seen.add(body)
                    pending.append(body)
                    yield target, body

    def preview(self) -> str:
        names = {path[0] for path in self.needs}
        try:
            return self.render({name: Placeholder(name) for name in names})
        except PrompeterError:  # it computes with its inputs, so only its text can be shown
            return self._source.text

    @lazy
    def _analysis(self) -> Analysis:
        links = {body._source: body._links for body in self._chain}
        try:
            return Analysis([body._source for body in self._chain], lambda s, name: links[s][name]._analysis)
        except RecursionError:
            raise refuse(TOO_DEEP, None) from None

    @property
    def needs(self) -> Needs:
        return self._analysis.needs

    def verify(self, filters: Iterable[str]) -> None:
        if self._source.only_prints_names():  # nothing in that can fail, and compiling is most of a publish
            return
        self._verify_names({*FILTERS, *self._supplied, *filters})
        self._verify_blocks()
        self._verify_imports()
        # The analysis first: it refuses the sizes at which Jinja's compiler takes quadratic time too.
        _ = self._analysis, self._compiled

    def _verify_names(self, filters: set[str]) -> None:
        for name, line in self._source.filters.items():
            if name == "random" and name not in filters:
                raise refuse("a version must always render alike, so there is no 'random'. Pass the choice in.", line)
            if name not in filters:
                message = f"unknown filter {name!r}.{did_you_mean(name, filters)}"
                hint = "If the application supplies it, name it in filters=."
                raise TemplateError(Problem(message, line=line, code="unknown_filter", hint=hint))
        for name, line in self._source.tests.items():
            if name not in TESTS:
                raise refuse(f"unknown test {name!r}.{did_you_mean(name, TESTS)}", line)

    def _verify_imports(self) -> None:
        for node in (node for node in descendants(self._source.tree) if isinstance(node, nodes.FromImport)):
            target = node.template.as_const()
            defined = {name for body in self._links[target]._chain for name in body._source.bound}
            for name, _ in imported_names(node):
                if name not in defined:
                    raise refuse(f"{target!r} defines no {name!r}.{did_you_mean(name, defined)}", node.lineno)

    def _verify_blocks(self) -> None:
        inherited = self._chain[1]._own_blocks if len(self._chain) > 1 else ()
        called: set[int] = set()
        pending: list[tuple[nodes.Node, nodes.Block | None]] = [(self._source.tree, None)]
        while pending:
            node, block = pending.pop()
            if isinstance(node, nodes.Block):
                if block is None and len(self._chain) > 1 and node.name not in inherited:
                    raise refuse(unknown_block(node.name, inherited), node.lineno)
                block = node
            elif isinstance(node, nodes.Call) and super_levels(node.node):
                if block is None or block.name not in inherited:
                    raise refuse("super() is for a block that a base has too. Remove it.", node.lineno)
                called.update(map(id, descendants(node.node)))
            elif isinstance(node, nodes.Name) and node.name == "super" and id(node) not in called:
                raise refuse("'super' must be called. Write {{ super() }}.", node.lineno)
            pending += ((child, block) for child in node.iter_child_nodes())


def unknown_block(name: str, blocks: tuple[str, ...]) -> str:
    listed = f"The blocks are {quoted(blocks)}." if blocks else "There are no blocks to override."
    return f"unknown block {name!r}.{did_you_mean(name, blocks)} {listed}"


def _as_jinja(body: Body) -> JinjaBody:
    if isinstance(body, PlainBody):
        return JinjaBody(from_pieces(body.pieces, body.defaults), {}, Declared({}), {})
    assert isinstance(body, JinjaBody)
    return body
