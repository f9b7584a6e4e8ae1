"""The back end of every syntax: collects lines of Python, and makes one function of them.

The source holds only names that are made up here. Every text, name and number of a template is either a global
of the function, or a constant that is put in after Python has compiled it.
Output is collected into runs, and each run becomes one f-string.

Compiled code checks a type as ``value.__class__ is str``, which Python runs sooner than a call of `type`.
"""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import pairwise
from time import monotonic
from traceback import walk_tb
from types import CodeType
from typing import Any, NoReturn

from prompeter.errors import Field, RenderError, TemplateError
from prompeter.limits import Limits
from prompeter.render.budget import CURRENT, SHORT, Budget, exceeded, stop
from prompeter.render.explanations import explain
from prompeter.render.inputs import MissingInputError
from prompeter.render.values import Values

Place = tuple[int, str | None]
"""A line of a template, and the name of that template if it is not the one being rendered."""
Line = tuple[int, str, str | None]
"""The depth and text of a line of Python, and its `only_if` (see `Code.line`)."""
Position = tuple[list[Any], int]
"""A point at which lines can be added later: the list that takes them, and their depth."""
OnMissing = Callable[[str, Values], RenderError]

TOO_DEEP = "tags or expressions are nested too deeply. Flatten them, or move a part into a macro."
BUILDS = "builds"
"""The `only_if` of a line that matters only where the template can build values of its own."""

_UNROLLED_PIECES = 200  # A longer text is filled in by a loop, since Python takes long to compile a huge function.
_VALUES_PER_RUN = 12  # A run is measured after it is joined, so this bounds how far it can overshoot.
_CACHED_SIZE = 500
_NUMERALS = tuple(map(str, range(1024)))
_LOCAL = re.compile(r"v\d+")


class Buffer:
    """Text being collected: the local list `runs` with the finished runs, and the open run."""

    def __init__(self, runs: str) -> None:
        self.runs = runs
        self.has_runs = False
        self.parts: list[str] = []
        self.literal: list[str] = []
        self.values: list[str] = []
        """The local behind each part whose length depends on the call, once for each value that it is made of."""
        self.weight = 0
        """Once the text is complete: how many values it is made of."""


class Code:
    """Builds ``render(values, room, budget)``. `room` is the number of characters that may still be written."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.globals: dict[str, Any] = dict(_RUNTIME)
        self.place: Place | None = None
        self.depth = 0
        self.size = 0
        """A rough count of the lines, expressions and kilobytes of text so far."""
        self.names_passed = 0
        """How many locals were copied into dicts, for inner functions."""
        self._lines: list[Any] = []
        self._needed: set[str] = set()
        self._constants: dict[Any, str] = {}
        self._markers: dict[str, str] = {}
        self._count = 0
        self.line("def render(values, room=ROOM, budget=None, /):")
        self.depth = 1
        self.line("if budget is None: budget = Budget(LIMITS)", "budget")
        self.line("token = CURRENT.set(budget)", BUILDS)
        self.line("try:")
        self.depth = 2
        self.buffer = Buffer(self.offer("[]"))

    def name(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def budget(self, *, builds: bool = True) -> str:
        """Return the budget's name. Code that `builds` values also offers the budget as `CURRENT`."""
        self._needed.update(("budget", BUILDS) if builds else ("budget",))
        return "budget"

    def constant(self, value: Any) -> str:
        key: Any = value if type(value) is str else id(value)
        if (name := self._constants.get(key)) is None:
            name = self._constants[key] = f"k{len(self._constants)}"
            is_word = key is value and len(value) < 64 and value.isidentifier()
            self.globals[name] = sys.intern(value) if is_word else value  # A dict finds an interned key soonest.
        return name

    def marker(self, text: str) -> str:
        """Return a marker such as ``#3`` to write within quotes. After compiling, `text` takes its place.

        This is quicker to load than a `constant`. Do not use it in an expression that Python could fold.
        """
        return self._markers.setdefault(text, f"#{len(self._markers)}")

    def line(self, text: str, only_if: str | None = None) -> None:
        """Add a line. With `only_if`, it is left out unless another line that stays mentions that local."""
        self.size += 1
        self._lines.append(((self.depth, text, only_if), self.place))

    def store(self, expression: str) -> str:
        """Evaluate an expression now, and return the name of its value."""
        self.line(f"{(name := self.name())} = {expression}")
        return name

    def offer(self, expression: str) -> str:
        """Like `store`, for an expression that is evaluated only if something reads its value."""
        self.line(f"{(name := self.name())} = {expression}", name)
        return name

    def position(self) -> Position:
        self._lines.append([])
        return self._lines[-1], self.depth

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
            self.size += len(text) // 1024
            self.buffer.literal.append(text)

    def write(self, name: str, weight: int = 1) -> None:
        """Write a text or an integer, made of `weight` values, from a local that keeps it until the next flush."""
        self._end_literal()
        self.buffer.parts.append(f"{{{name}}}")
        self.buffer.values += [name] * weight
        if len(self.buffer.values) >= _VALUES_PER_RUN:
            self.flush()

    def numeral(self, number: str) -> str:
        """Return a local with the text of a number that is not negative."""
        return self.offer(f"NUMERALS[{number}] if {number} < {len(_NUMERALS)} else str({number})")

    def write_pieces(self, pieces: list[str], text_of: Callable[[str], str]) -> None:
        """Write literals and variables in turn. `text_of` takes the code for a variable's name, and returns a local."""
        if len(pieces) > _UNROLLED_PIECES:
            texts, name = self.store("{}"), self.name()
            with self.indented(f"for {name} in {self.constant(dict.fromkeys(pieces[1::2]))}"):
                self.line(f"{texts}[{name}] = {text_of(name)}")
            self.write(self.store(f"fill({self.constant(pieces)}, {texts}, room, overflow)"))
            return
        self.literal(pieces[0])
        for name, literal in zip(pieces[1::2], pieces[2::2], strict=True):
            self.write(text_of(self.constant(name)))
            self.literal(literal)

    def flush(self) -> None:
        """End the open run, and charge for it."""
        if self.buffer.parts or self.buffer.literal:
            self.buffer.has_runs = True
            self.line(f"{self.buffer.runs}.append(_ := {self._end_run()})")
            self.line("if (room := room - len(_)) < 0: overflow()")

    @contextmanager
    def capture(self, target: str, *, is_output: bool = False) -> Iterator[Buffer]:
        """Put what is written within into `target`. It counts as output only if it `is_output`."""
        outer, self.buffer = self.buffer, (buffer := Buffer(self.offer("[]")))
        yield buffer
        buffer.weight = _VALUES_PER_RUN if buffer.has_runs else len(buffer.values)
        self.line(f"{target} = {self.text() if is_output or buffer.has_runs else self._end_run()}")
        if buffer.has_runs and not is_output:
            self.line(f"room += len({target})")
        if buffer.weight and not is_output:
            hold = f"overflow() if len({target}) > room else budget.charge({target})"
            self.line(f"if len({target}) > {SHORT}: {hold}", BUILDS)
        self.buffer = outer

    def text(self) -> str:
        """Return an expression for all that was written to the current buffer, and charge for it."""
        if self.buffer.has_runs:
            self.flush()
            return f"''.join({self.buffer.runs})"
        self.line(f"if (room := room - len(_ := {self._end_run()})) < 0: overflow()")
        return "_"

    def _end_literal(self) -> None:
        if self.buffer.literal:
            self.buffer.parts.append(self.marker("".join(self.buffer.literal)))
            self.buffer.literal = []

    def _end_run(self) -> str:
        self._end_literal()
        parts, values = self.buffer.parts, dict.fromkeys(self.buffer.values)
        self.buffer.parts, self.buffer.values = [], []
        if len(values) > 1:
            size = " + ".join([f"len(str({name}))" for name in values])
            self.line(f"if budget.has_large_text and {size} > room: overflow()", BUILDS)
        return f"f'{''.join(parts)}'"

    def finish(self, result: str, on_missing: OnMissing | None = None, field: Field = ()) -> Callable[..., Any]:
        """Return the function, which returns `result`.

        `on_missing` makes the error for a missing input. In a chat, errors name the `field` of the text.
        """
        self.line(f"return {result}")
        self.depth = 1
        self.line("except Exception as error: fail(error, values)")
        self.line("finally: CURRENT.reset(token)", BUILDS)
        lines, places = zip(*_flattened(self._lines), strict=True)
        assemble = _assemble if self.size < _CACHED_SIZE else _assemble.__wrapped__
        compiled, kept = assemble(lines, frozenset(self._needed))
        overflow = partial(stop, "output", self.limits.output)
        fail = partial(_fail, self.globals, [places[index] for index in kept], on_missing, field)
        self.globals.update(ROOM=self.limits.output, LIMITS=self.limits, fail=fail, fill=_fill, overflow=overflow)
        exec(_with_texts(compiled, {marker: text for text, marker in self._markers.items()}), self.globals)
        function: Callable[..., Any] = self.globals["render"]
        return function


def _flattened(lines: list[Any]) -> Iterator[tuple[Line, Place | None]]:
    for line in lines:
        if type(line) is list:
            yield from _flattened(line)
        else:
            yield line


@lru_cache(maxsize=256)
def _assemble(lines: tuple[Line, ...], needed: frozenset[str]) -> tuple[CodeType, list[int]]:
    """Compile the lines that are used, and say which they are. Templates that differ only in wording share this."""
    unused: dict[str | None, list[str]] = {}
    for _, text, only_if in lines:
        unused.setdefault(only_if, []).append(text)
    pending = [None, *needed]
    while pending:
        pending += unused.keys() & _LOCAL.findall(" ".join(unused.pop(pending.pop(), ())))
    kept = [index for index, (_, _, only_if) in enumerate(lines) if only_if not in unused]
    source = []
    for (depth, text, _), (next_depth, _, _) in pairwise(lines[index] for index in [*kept, 0]):
        source.append(" " * depth + text + " pass" * (text[-1] == ":" and next_depth <= depth))
    return _compile("\n".join(source)), kept


def _compile(source: str) -> CodeType:
    try:
        return compile(source, "<template>", "exec")
    except (SyntaxError, MemoryError, RecursionError) as error:  # Python's compiler has limits of its own.
        # A loop that is nested very deeply becomes a function, from which its `else` cannot leave an outer loop.
        if isinstance(error, SyntaxError) and not error.msg.startswith(("too many", "'break'", "'continue'")):
            raise
        raise TemplateError(TOO_DEEP) from None


def _with_texts(compiled: CodeType, texts: Mapping[str, str]) -> CodeType:
    """Return a copy of compiled code in which each marker is replaced by its text."""
    constants = [
        _with_texts(value, texts) if type(value) is CodeType else texts.get(value, value)
        for value in compiled.co_consts
    ]
    return compiled.replace(co_consts=tuple(constants))


def _fail(
    names: Mapping[str, Any],
    places: list[Place | None],
    on_missing: OnMissing | None,
    field: Field,
    error: Exception,
    values: Values,
) -> NoReturn:
    """Turn whatever the function with these global names raised into a RenderError that names the template's line."""
    lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_globals is names]
    cause: BaseException | None = None
    if isinstance(error, MissingInputError) and on_missing:
        failure = on_missing(error.name, values)
    elif isinstance(error, RenderError):
        failure, cause = error, error.__cause__
    elif isinstance(error, RecursionError):
        failure = exceeded("recursion", sys.getrecursionlimit())
    elif isinstance(error, MemoryError):
        message = "the render passes the limit of this process's memory."
        failure = RenderError(message, code="limit_exceeded", details={"limit": "process_memory"})
    else:  # A template can make any method of any value fail.
        failure, cause = RenderError(explain(error)), error
    place = next(filter(None, (places[line - 1] for line in reversed(lines))), None)
    if place and failure.code != "missing_input":  # That error names all the inputs, wherever they are read.
        line, template = place
        failure.details |= {"line": line, "template": template} if template else {"line": line}
        failure.prefixed(f"line {line} of {template!r}" if template else f"line {line}")
        if field:
            failure.details["field"] = list(field)
            failure.prefixed(".".join(map(str, field)))
    raise failure from cause


def _fill(pieces: list[str], texts: Mapping[str, str], room: int, overflow: Callable[[], NoReturn]) -> str:
    parts = pieces.copy()
    parts[1::2] = map(texts.__getitem__, pieces[1::2])
    return overflow() if sum(map(len, parts)) > room else "".join(parts)


_RUNTIME: dict[str, Any] = {"Budget": Budget, "CURRENT": CURRENT, "NUMERALS": _NUMERALS, "monotonic": monotonic}
_RUNTIME |= {builtin.__name__: builtin for builtin in (dict, int, len, list, str, type)}  # quicker as globals
