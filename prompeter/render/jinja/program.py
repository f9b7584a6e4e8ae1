"""A Jinja text with the versions that it extends, includes and imports."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from prompeter.errors import PrompeterError, RenderError, quoted
from prompeter.limits import Limits
from prompeter.render.body import Body, PlainBody
from prompeter.render.budget import Budget
from prompeter.render.code import BUILDS, TOO_DEEP, Code
from prompeter.render.conditions import Needs
from prompeter.render.inputs import Declared
from prompeter.render.jinja.analysis import Analysis
from prompeter.render.jinja.checks import block_names, check
from prompeter.render.jinja.compiler import Compiler
from prompeter.render.jinja.filters import FILTERS
from prompeter.render.jinja.preview import Placeholder
from prompeter.render.jinja.source import Linked, Source, from_pieces, refuse
from prompeter.render.lazy import lazy
from prompeter.render.values import Filters, copy_containers


class JinjaBody(Linked, Body):
    def __init__(
        self, source: Source, bodies: Mapping[str, Body], declared: Declared, filters: Filters, limits: Limits
    ) -> None:
        self._defaults, self._supplied, self._limits = declared.defaults, filters, limits
        links = {target: self._as_jinja(bodies[target]) for target in source.references}
        super().__init__(source, links)
        # A text that only includes another stands for it: it is stripped and overridden like it.
        if links or source.blocks:
            included = source.sole_include()
            self.blocks = links[included].blocks if included else block_names(self)
        own = [name for name in source.filters if name not in FILTERS]
        self.filters = tuple(dict.fromkeys([*own, *(name for body in links.values() for name in body.filters)]))

    def _as_jinja(self, body: Body) -> "JinjaBody":
        if isinstance(body, PlainBody):
            return JinjaBody(from_pieces(body.pieces, body.defaults), {}, Declared({}), {}, self._limits)
        assert isinstance(body, JinjaBody)
        return body

    def lower(self, code: Code) -> str:
        if lacking := [name for name in self.filters if name not in self._supplied]:
            code.line(f"{code.constant(_report_lacking)}({code.constant(lacking)})")
        if self._defaults:
            defaults = code.constant(self._defaults)
            if any(isinstance(default, list | dict) for default in self._defaults.values()):
                defaults = f"{code.constant(_copies)}({defaults}, values)"
            code.line(f"values = {{**{defaults}, **values}}")
        if self._supplied:
            code.line(f"budget.filters = {code.constant(self._supplied)}; budget.inputs = values", BUILDS)
        with _refusing_depth():
            Compiler(code, self._supplied).lower(self)
        return f"{code.text()}.strip()" if self.blocks else code.text()

    def preview(self, budget: Budget) -> str:
        code, placeholders = Code(self._limits), {path[0]: Placeholder(path[0]) for path in self.needs}
        try:
            return str(code.finish(self.lower(code))(placeholders, self._limits.output, budget))
        except PrompeterError:  # it computes with its inputs, so only its text can be shown
            return self.source.text

    @lazy
    def _analysis(self) -> Analysis:
        with _refusing_depth():
            return Analysis(self, lambda other: other._analysis)

    @property
    def needs(self) -> Needs:
        return self._analysis.needs

    def verify(self, filters: Iterable[str]) -> None:
        if self.source.only_prints_names():  # nothing in that can fail, and compiling is most of a publish
            return
        check(self, {*FILTERS, *self._supplied, *filters})
        _ = self._analysis
        code = Code(self._limits)
        code.finish(self.lower(code))


@contextmanager
def _refusing_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise refuse(TOO_DEEP, None) from None


def _copies(defaults: Mapping[str, object], values: Mapping[str, object]) -> dict[str, object]:
    return {name: copy_containers(default) for name, default in defaults.items() if name not in values}


def _report_lacking(names: list[str]) -> None:
    raise RenderError(
        f"this needs the filter {quoted(names)}.",
        code="filter_missing",
        hint="Supply it with filters={...}.",
        details={"filters": names},
    )
