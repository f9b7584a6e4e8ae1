"""The back end of every syntax: collects lines of Python, and makes one function of them.

The source holds only names that are made up here. Every text, name and number of a template is either a global
of the function, or a constant that is put in after Python has compiled it.
Output is collected into runs, and each run becomes one f-string.

Compiled code checks a type as ``value.__class__ is str``, which Python runs sooner than a call of `type`.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from time import monotonic
from traceback import walk_tb
from types import CodeType
from typing import Any, NamedTuple, NoReturn

from prompeter.errors import RenderError, TemplateError
from prompeter.limits import Limits
from prompeter.render.budget import CURRENT, SHORT, Budget, OutputOverflowError, exceeded, overflow
from prompeter.render.inputs import MissingInputError
from prompeter.render.values import Values

Place = tuple[int, str | None]
"""A line of a template, and the name of that template if it is not the one being rendered."""

TOO_DEEP = "tags or expressions are nested too deeply. Flatten them, or move a part into a macro."

_UNROLLED_PIECES = 200  # A longer text is filled in by a loop, since Python takes long to compile a huge function.
_VALUES_PER_RUN = 12  # A run is measured after it is joined, so this bounds how far it can overshoot.
_CACHED_SOURCE = 20_000
_NUMERALS = tuple(map(str, range(1024)))


class Variable:
    """A local of the compiled function. A line that only sets it is left out unless something reads it."""

    __slots__ = ("_sources", "name", "used")

    def __init__(self, name: str) -> None:
        self.name = name
        self.used = False
        self._sources: list[Variable] = []

    def read(self) -> str:
        pending = [self]
        while pending:
            variable = pending.pop()
            variable.used = True
            pending += variable._sources
            variable._sources = []
        return self.name

    def depends_on(self, *sources: "Variable") -> None:
        self._sources += sources
        if self.used:
            self.read()


class Position(NamedTuple):
    """A point in the code at which lines can be added later."""

    lines: list[Any]
    depth: int


class Buffer:
    """Text being collected: a list of finished runs, and the open run."""

    def __init__(self, runs: Variable) -> None:
        self.runs = runs
        self.parts: list[str] = []
        self.literal: list[str] = []
        self.unbounded: list[str] = []
        """The parts whose length depends on the call."""
        self.weight = 0
        """How many values of the call those parts are made of."""


class Code:
    """Builds ``render(values, room, budget)``. `room` is the number of characters that may still be written."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.globals: dict[str, Any] = dict(_RUNTIME)
        self.place: Place | None = None
        self.budget = Variable("budget")
        self.builds = Variable("")
        """Read this if the code can build long texts of its own."""
        self.builds.depends_on(self.budget)
        self.shared_budget = Variable("token")
        """Read this if the code calls anything that finds the budget through `CURRENT`."""
        self.shared_budget.depends_on(self.builds)
        self.buffer = Buffer(Variable("out"))
        self.names_passed = 0
        """How many locals were copied into dicts, for inner functions."""
        self.captured_weight = 0
        """The weight of the text that was captured last."""
        self._lines: list[Any] = []
        self.depth = 2
        self._constants: dict[Any, str] = {}
        self._markers: dict[str, str] = {}
        self._count = 0
        self.line("out = []", self.buffer.runs)

    def name(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def constant(self, value: Any) -> str:
        key: Any = value if type(value) is str else id(value)
        if (name := self._constants.get(key)) is None:
            name = self._constants[key] = f"k{len(self._constants)}"
            # A dict finds a key soonest when it is the very same object.
            self.globals[name] = (
                sys.intern(value) if key is value and len(value) < 64 and value.isidentifier() else value
            )
        return name

    def marker(self, text: str) -> str:
        """Return what stands for a text within quotes. This is quicker to load than a `constant`.

        Python compiles the marker, not the text, so use it only where Python could not fold it away.
        """
        return self._markers.get(text) or self._markers.setdefault(text, f"#{len(self._markers)}")

    def line(self, text: str, only_if: Variable | None = None) -> None:
        self._lines.append((self.depth, text, only_if, self.place))

    def store(self, expression: str) -> str:
        """Evaluate an expression now, and return the name of its value."""
        self.line(f"{(name := self.name())} = {expression}")
        return name

    def position(self) -> Position:
        lines: list[Any] = []
        self._lines.append(lines)
        return Position(lines, self.depth)

    @contextmanager
    def at(self, position: Position) -> Iterator[None]:
        outer, (self._lines, self.depth) = (self._lines, self.depth), position
        yield
        self._lines, self.depth = outer

    @contextmanager
    def indented(self, header: str) -> Iterator[None]:
        """Open a compound statement that writes nothing to the current buffer."""
        self.line(f"{header}:")
        self.depth += 1
        yield
        self.depth -= 1

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Open a branch or a loop that may write."""
        self.flush()
        with self.indented(header):
            yield
            self.flush()

    def literal(self, text: str) -> None:
        if text:
            self.buffer.literal.append(text)

    def write(self, name: str, weight: int = 1) -> None:
        """Write a text from a local, which must keep it until the next flush. It is made of `weight` values."""
        self._end_literal()
        self.buffer.parts.append(f"{{{name}}}")
        self.buffer.unbounded += [name] * bool(weight)
        self.buffer.weight += weight
        if self.buffer.weight >= _VALUES_PER_RUN:
            self.flush()

    def numeral(self, number: str) -> str:
        """Return a local with the text of a number that is not negative."""
        number = number if number.isidentifier() else self.store(number)
        return self.store(f"NUMERALS[{number}] if {number} < {len(_NUMERALS)} else str({number})")

    def write_pieces(self, pieces: list[str], text_of: Callable[[str], str]) -> None:
        """Write literals and variables in turn. `text_of` takes the code for a variable's name, and returns a local."""
        if len(pieces) > _UNROLLED_PIECES:
            texts, name = self.store("{}"), self.name()
            with self.indented(f"for {name} in {self.constant(dict.fromkeys(pieces[1::2]))}"):
                self.line(f"{texts}[{name}] = {text_of(name)}")
            self.write(self.store(f"fill({self.constant(pieces)}, {texts}, room)"))
            return
        self.literal(pieces[0])
        for name, literal in zip(pieces[1::2], pieces[2::2], strict=True):
            self.write(text_of(self.constant(name)))
            self.literal(literal)

    def flush(self) -> None:
        """End the open run, and charge for it."""
        if self.buffer.parts or self.buffer.literal:
            self.line(f"{self.buffer.runs.read()}.append(_ := {self._end_run()})")
            self.line("if (room := room - len(_)) < 0: overflow()")

    @contextmanager
    def capture(self, target: str, *, is_output: bool = False) -> Iterator[None]:
        """Put what is written within into `target`. Unless it `is_output`, its room is given back."""
        outer, self.buffer = self.buffer, Buffer(Variable(self.name()))
        self.line(f"{self.buffer.runs.name} = []", self.buffer.runs)
        yield
        joined = self.buffer.runs.used
        self.captured_weight = _VALUES_PER_RUN if joined else self.buffer.weight
        self.line(f"{target} = {self.text(charged=is_output)}")
        if joined and not is_output:
            self.line(f"room += len({target})")
        if self.captured_weight and not is_output:
            self.line(f"if len({target}) > {SHORT}: hold(budget, {target}, room)", self.builds)
        self.buffer = outer

    def text(self, *, charged: bool = True) -> str:
        """Return an expression for all that was written to the current buffer."""
        if self.buffer.runs.used:
            self.flush()
            return f"''.join({self.buffer.runs.name})"
        if not charged:
            return self._end_run()
        self.line(f"if (room := room - len(_ := {self._end_run()})) < 0: overflow()")
        return "_"

    def _end_literal(self) -> None:
        if self.buffer.literal:
            self.buffer.parts.append(self.marker("".join(self.buffer.literal)))
            self.buffer.literal = []

    def _end_run(self) -> str:
        self._end_literal()
        parts, unbounded = self.buffer.parts, self.buffer.unbounded
        self.buffer.parts, self.buffer.unbounded, self.buffer.weight = [], [], 0
        if len(unbounded) > 1:
            size = " + ".join([f"len({name})" for name in unbounded])
            self.line(f"if budget.has_large_text and {size} > room: overflow()", self.builds)
        return f"f'{''.join(parts)}'"

    def finish(self, result: str, on_missing: Callable[[str, Values], RenderError] | None = None) -> Callable[..., Any]:
        """Return the function, which returns `result`. `on_missing` makes the error for a missing input."""
        self.line(f"return {result}")
        source = ["def render(values, room=ROOM, budget=None, /):"]
        if self.budget.used:
            source.append(" if budget is None: budget = Budget(LIMITS)")
        if self.shared_budget.used:
            source.append(" token = CURRENT.set(budget)")
        source.append(" try:")
        places: list[Place | None] = [None] * (len(source) + 1)
        opened = 0
        for depth, text, only_if, place in _flattened(self._lines):
            if only_if is None or only_if.used:
                if depth <= opened:
                    source[-1] += " pass"
                opened = depth if text[-1] == ":" else 0
                source.append(" " * depth + text)
                places.append(place)
        source.append(" except Exception as error: fail(error, values)")
        if self.shared_budget.used:
            source.append(" finally: CURRENT.reset(token)")
        failure = _Failure(self.globals, places, self.limits, on_missing)
        self.globals.update(ROOM=self.limits.output, LIMITS=self.limits, fail=failure.report)
        text = "\n".join(source)
        compiled = _compile(text) if len(text) < _CACHED_SOURCE else _compile.__wrapped__(text)
        exec(_with_texts(compiled, {marker: text for text, marker in self._markers.items()}), self.globals)
        function: Callable[..., Any] = self.globals["render"]
        return function


@lru_cache(maxsize=256)
def _compile(source: str) -> CodeType:
    """Templates that differ only in their wording have the same source, and are compiled once."""
    try:
        return compile(source, "<template>", "exec")
    except (SyntaxError, MemoryError, RecursionError) as error:  # Python's compiler has limits of its own.
        if isinstance(error, SyntaxError) and not error.msg.startswith("too many"):
            raise
        raise TemplateError(TOO_DEEP) from None


def _with_texts(compiled: CodeType, texts: Mapping[str, str]) -> CodeType:
    """Return a copy of compiled code in which each marker is replaced by its text."""
    constants = [
        _with_texts(value, texts) if type(value) is CodeType else texts.get(value, value)
        for value in compiled.co_consts
    ]
    return compiled.replace(co_consts=tuple(constants))


def _flattened(lines: list[Any]) -> Iterator[tuple[int, str, Variable | None, Place | None]]:
    for line in lines:
        if type(line) is list:
            yield from _flattened(line)
        else:
            yield line


class _Failure(NamedTuple):
    """Turns whatever a compiled function raised into a RenderError that names the template's line."""

    namespace: Mapping[str, Any]
    places: list[Place | None]
    limits: Limits
    on_missing: Callable[[str, Values], RenderError] | None

    def report(self, error: Exception, values: Values) -> NoReturn:
        if isinstance(error, MissingInputError) and self.on_missing:
            raise self.on_missing(error.name, values) from None
        lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is self.namespace]
        cause: BaseException | None = None
        if isinstance(error, RenderError):
            failure, cause = error, error.__cause__
        elif isinstance(error, OutputOverflowError):
            failure = exceeded("output", self.limits.output)
        elif isinstance(error, RecursionError):
            failure = exceeded("recursion", sys.getrecursionlimit())
        elif isinstance(error, MemoryError):
            message = "the render passes the limit of this process's memory."
            failure = RenderError(message, code="limit_exceeded", details={"limit": "process_memory"})
        else:  # A template can make any method of any value fail.
            failure, cause = RenderError(f"{str(error)[:500].rstrip('.') or type(error).__name__}."), error
        if place := next(filter(None, (self.places[line] for line in reversed(lines))), None):
            line, template = place
            failure.details |= {"line": line, "template": template} if template else {"line": line}
            failure.prefixed(f"line {line} of {template!r}" if template else f"line {line}")
        raise failure from cause


def _hold(budget: Budget, text: str, room: int) -> None:
    """Check and count a long text that was captured."""
    if len(text) > room:
        overflow()
    budget.keep(text)


def _fill(pieces: list[str], texts: Mapping[str, str], room: int) -> str:
    parts = pieces.copy()
    parts[1::2] = map(texts.__getitem__, pieces[1::2])
    return overflow() if sum(map(len, parts)) > room else "".join(parts)


_RUNTIME: dict[str, Any] = {"Budget": Budget, "CURRENT": CURRENT, "NUMERALS": _NUMERALS, "monotonic": monotonic}
_RUNTIME |= {builtin.__name__: builtin for builtin in (dict, int, len, list, str, type)}  # quicker as globals
_RUNTIME |= {"fill": _fill, "hold": _hold, "overflow": overflow}
