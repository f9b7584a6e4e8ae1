"""Compiles a section template, or one part of it. Each list becomes a loop, so one function serves every call."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from prompeter.errors import RenderError
from prompeter.limits import DEFAULT_LIMITS, Limits
from prompeter.render.code import Code
from prompeter.render.inputs import Declared, missing_inputs
from prompeter.render.items import as_list, example_parts, item_metadata, item_text
from prompeter.render.sections import Examples, Frame, Repeated, Sections, Snippet
from prompeter.render.values import Values, printed


class Part(NamedTuple):
    """Something to write. With a `condition`, which is the name of a list, only if that has items."""

    write: Callable[[], None]
    condition: str | None = None


class Count(NamedTuple):
    """The names of the texts that stand for a snippet's number and total."""

    number: str = "None"
    total: str = "None"


class Item(NamedTuple):
    """The name of an item, and the body of an f-string that says where in the call it stands."""

    name: str
    place: str


class SectionCompiler:
    def __init__(self, declared: Declared, limits: Limits, inputs: Callable[[], Any]) -> None:
        self._declared = declared
        self.code = code = Code(limits)
        code.globals.update(
            example_parts=example_parts,
            item_text=item_text,
            print_variable=partial(_print_variable, self._declared, inputs),
            report_missing=partial(_report_missing, inputs),
        )
        code.line("missing = {}")
        self._start = code.position()
        self._passed: dict[str, str] = {}

    def as_text(self, template: Sections, examples: str, pieces: str, question: str) -> Callable[..., Any]:
        self._joined(template.separator, self._sections(template, examples, pieces, question))
        return self.finish()

    def as_messages(self, template: Sections, examples: str, pieces: str, question: str) -> Callable[..., Any]:
        system, shown, context, asked = self._sections(template, examples, pieces, question)
        dialog = template.style == "dialog"
        self.code.line("messages = []")
        self._message("system", template.separator, [system] if dialog else [system, shown, context])
        if dialog and (section := template.examples):
            with self._each(examples, "example_texts", self.code.numeral(f"len({examples})")) as (example, count):
                *asking, answer = self._example(section, example, count)
                self._message("user", section.inner_separator, asking)
                self._message("assistant", "", [answer])
        self._message("user", template.separator, [context if dialog else None, asked])
        return self.finish("messages")

    def finish(self, result: str | None = None) -> Callable[..., Any]:
        self.code.line("if missing: report_missing(missing, values)")
        return self.code.finish(result or self.code.text())

    def snippet(self, snippet: Snippet, count: Count, item: Item | None = None) -> None:
        code = self.code
        counters = {snippet.number_variable: count.number, snippet.total_variable: count.total}
        declared = {*snippet.variables, *counters}
        runs: list[list[str]] = [[snippet.pieces[0]]]
        for name, literal in zip(snippet.pieces[1::2], snippet.pieces[2::2], strict=True):
            if counters.get(name) == "None":
                raise RenderError(f"{{{name}}} needs a value. Pass number= and total_count=.")
            if name in declared:
                runs += [name], [literal]
            else:
                runs[-1] += f"{{{name}}}", literal
        numbers = {code.constant(name): text for name, text in counters.items() if name is not None}

        def text_of(name: str) -> str:
            if name in code.globals:
                return numbers.get(name) or self._variable(name, item)
            known = ", ".join(f"{key}: {text}" for key, text in numbers.items())  # The name is known only at run time.
            return f"{{{known}}}.get({name}) or {self._print(name, f'values.get({name})', item)}"

        code.write_pieces(["".join(run) for run in runs], text_of)

    def section(self, frame: Frame, item: Item, count: Count, *, mostly_text: bool = True) -> None:
        code = self.code
        with self._framed(frame, count, item):
            text = code.store(item.name) if mostly_text else code.name()
            with code.indented(f"if {text}.__class__ is not str") if mostly_text else nullcontext():
                code.line(f"{text} = {item.name}.get('text') if {item.name}.__class__ is dict else {item.name}")
                code.line(f"if {text}.__class__ is not str: {text} = item_text({item.name}, f'{item.place}')")
            code.write(text)

    def repeated(self, section: Repeated, items: str, place: str, frame_count: Count | None = None) -> None:
        total = self.code.numeral(f"len({items})")
        with (
            self._framed(section.frame, frame_count or Count(total=total)),
            self._each(items, place, total, section.separator) as (item, count),
        ):
            self.section(section.item, item, count, mostly_text=False)

    def examples(self, section: Examples, items: str, place: str) -> None:
        total = self.code.numeral(f"len({items})")
        with (
            self._framed(section.frame, Count(total=total)),
            self._each(items, place, total, section.outer_separator) as (example, count),
        ):
            before, after = (
                snippet and Part(partial(self.snippet, snippet, count))
                for snippet in (section.before_each, section.after_each)
            )
            self._joined(section.inner_separator, [before, *self._example(section, example, count), after])

    def _sections(self, template: Sections, examples: str, pieces: str, question: str) -> list[Part | None]:
        return [
            template.system and Part(partial(self.snippet, template.system, Count())),
            template.examples and Part(partial(self.examples, template.examples, examples, "example_texts"), examples),
            template.context and Part(partial(self.repeated, template.context, pieces, "context_texts"), pieces),
            Part(partial(self.section, template.question, Item(question, "user_prompt"), Count())),
        ]

    def _example(self, section: Examples, example: Item, count: Count) -> list[Part | None]:
        code, (name, place) = self.code, example
        pieces, question, answer = code.name(), code.name(), code.name()
        general = f"{pieces}, {question}, {answer} = example_parts({name}, f'{place}', {bool(section.context)})"
        with code.indented(f"if {name}.__class__ is dict and 'context' not in {name}"):
            code.line(f"try: {pieces} = None; {question} = {name}['question']; {answer} = {name}['answer']")
            code.line(f"except KeyError: {general}")
        code.line(f"else: {general}")
        context = section.context
        return [
            context and Part(partial(self.repeated, context, pieces, f"{place}.context", count), pieces),
            Part(partial(self.section, section.question, Item(question, f"{place}.question"), count)),
            Part(partial(self.section, section.answer, Item(answer, f"{place}.answer"), count)),
        ]

    def _variable(self, name: str, item: Item | None) -> str:
        """Return the name of a variable's text: from the call, else from the item's metadata, else the default."""
        code = self.code
        if name not in self._passed:
            with code.at(self._start):
                self._passed[name] = code.store(f"values.get({name})")
        passed = self._passed[name]
        text = code.store(passed)
        if item and self._declared.types.get(code.globals[name], "string") == "string":
            with code.indented(f"if {text} is None and {item.name}.__class__ is dict"):
                code.line(f"try: {text} = {item.name}['metadata'][{name}]")
                code.line("except (LookupError, TypeError): pass")
        code.line(f"if {text}.__class__ is not str: {text} = {self._print(name, passed, item)}")
        return text

    @staticmethod
    def _print(name: str, value: str, item: Item | None) -> str:
        return f"print_variable(missing, {name}, {value}" + (f", {item.name}, f'{item.place}')" if item else ")")

    @contextmanager
    def _each(self, items: str, place: str, total: str, separator: str = "") -> Iterator[tuple[Item, Count]]:
        code = self.code
        # `gap` is written before each item: first the text that precedes the list, and from then on the separator.
        lead, code.buffer.literal = "".join(code.buffer.literal), []
        item, index, gap = code.name(), code.store("0"), code.store(code.constant(lead))
        with code.block(f"for {item} in {items}"):
            code.line(f"{index} += 1")
            if lead or separator:
                code.write(gap, weight=0)
            yield Item(item, f"{place}[{{{index} - 1}}]"), Count(code.numeral(index), total)
            code.flush()
            code.line(f"{gap} = {code.constant(separator)}")

    @contextmanager
    def _framed(self, frame: Frame, count: Count, item: Item | None = None) -> Iterator[None]:
        code = self.code
        if frame.before:
            self.snippet(frame.before, count, item)
            code.literal(frame.before.separator)
        with code.capture(text := code.name()) if frame.markup else nullcontext():
            yield
        if frame.markup:
            code.write(code.store(f"{code.constant(frame.markup)}({text})"))
        if frame.after:
            code.literal(frame.after.separator)
            self.snippet(frame.after, count, item)

    def _joined(self, separator: str, parts: Iterable[Part | None]) -> None:
        """Write the parts that are present, with the separator between them."""
        code, present = self.code, [part for part in parts if part]
        first_certain = next((index for index, part in enumerate(present) if not part.condition), None)
        for index, part in enumerate(present):
            with code.block(f"if {part.condition}") if part.condition else nullcontext():
                if first_certain is None and index:
                    with code.block(f"if {' or '.join(str(earlier.condition) for earlier in present[:index])}"):
                        code.literal(separator)
                code.literal(separator if first_certain is not None and index > first_certain else "")
                part.write()
                code.literal(separator if first_certain is not None and index < first_certain else "")

    def _message(self, role: str, separator: str, parts: list[Part | None]) -> None:
        """Add a message, unless none of its parts is present."""
        code = self.code
        if conditions := [part.condition or "True" for part in parts if part]:
            with nullcontext() if "True" in conditions else code.indented(f"if {' or '.join(conditions)}"):
                with code.capture(text := code.name(), is_output=True):
                    self._joined(separator, parts)
                code.line(f"messages.append({{'role': {code.constant(role)}, 'content': {text}}})")


def render_part(
    part: Snippet | Frame | Repeated | Examples,
    content: Any,
    values: Values,
    number: int | None = None,
    total: int | None = None,
) -> str:
    """Render one part of a template alone. `content` is its item, or its list of items."""
    compiler = SectionCompiler(Declared({}), DEFAULT_LIMITS, dict)
    constant = compiler.code.constant
    count = Count(*("None" if value is None else constant(str(value)) for value in (number, total)))
    if isinstance(part, Snippet):
        compiler.snippet(part, count)
    elif isinstance(part, Frame):
        compiler.section(part, Item(constant(content), "prompt_text"), count)
    elif items := as_list(content, "prompt_texts"):
        write: Any = compiler.repeated if isinstance(part, Repeated) else compiler.examples
        write(part, constant(items), "prompt_texts")
    return str(compiler.finish()(values))


def _print_variable(
    declared: Declared,
    inputs: Callable[[], Container[str]],
    missing: dict[str, str],
    name: str,
    value: Any,
    item: Any = None,
    place: str = "",
) -> str:
    """Return a variable's text. One that has no value is noted in `missing`, so that one error can name them all."""
    if value is None and name in (metadata := item_metadata(item)):
        if (value := metadata[name]) is None:
            return f"{{{name}:<None>}}"
        if name in declared.types:
            declared.check_types({name: value}, inputs)
    if value is None and (value := declared.defaults.get(name)) is None:
        if not place or name not in missing:
            missing[name] = place and f"pass it, or put it in the metadata of {place}"
        return ""
    return printed(value, name)


def _report_missing(inputs: Callable[[], Iterable[str]], missing: dict[str, str], values: Values) -> None:
    raise missing_inputs(missing, values, inputs())
