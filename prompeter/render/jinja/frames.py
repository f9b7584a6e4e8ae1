"""Resolves each name of a template to a local of the compiled function, by Jinja's rules of scope."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from jinja2 import nodes

from prompeter.render.code import Buffer, Code, Variable
from prompeter.render.jinja.sandbox import Missing
from prompeter.render.jinja.source import Linked, Usage, names_in, refuse

_MOST_NAMES_PASSED = 300_000  # The code for them grows with the square of a template's size.


class Binding(Variable):
    """The local behind a name. While the name is not set, it holds that name's `Missing` constant."""

    __slots__ = ("is_dict", "is_input", "is_set", "known", "stores_left")

    def __init__(self, name: str, stores: int = 0, *, is_set: bool = False) -> None:
        super().__init__(name)
        self.stores_left = stores
        self.is_set = is_set
        self.is_input = False
        self.is_dict: Variable | None = None
        """For a loop's variable: a local that says whether it is a dict, so that each lookup need not ask."""
        self.known: Any = None
        """The macro, module or loop that this holds from here on, if the compiler can be sure of it."""

    def assigned(self, known: Any, certain: bool) -> None:
        self.stores_left -= 1
        self.is_set |= certain
        self.known = known if certain and not self.stores_left else None


class Context:
    """The names that a template gets from outside. This kind reads them from a dict, which is called `mapping`."""

    def __init__(self, code: Code, mapping: str) -> None:
        self.code = code
        self.mapping = mapping
        self._start = code.position()
        self._bindings: dict[str, Binding] = {}
        self._unset: dict[str, str] = {}

    def unset(self, name: str) -> str:
        if name not in self._unset:
            self._unset[name] = self.code.constant(Missing(name=name))
        return self._unset[name]

    def resolve(self, name: str) -> Binding:
        if name not in self._bindings:
            with self.code.at(self._start):
                self._bindings[name] = self._load(name)
        return self._bindings[name]

    def _load(self, name: str) -> Binding:
        binding = Binding(self.code.name())
        binding.is_input = True
        self.code.line(f"{binding.name} = {self.mapping}.get({self.code.constant(name)}, {self.unset(name)})", binding)
        return binding

    def copy(self, source: Binding, stores: int = 0) -> Binding:
        binding = Binding(self.code.name(), stores, is_set=source.is_set)
        binding.known, binding.is_input = None if stores else source.known, source.is_input
        binding.depends_on(source)
        self.code.line(f"{binding.name} = {source.name}", binding)
        return binding

    def added_names(self) -> list[str]:
        return []

    def as_dict(self) -> str:
        """Return an expression for all the names, for code that is not compiled in place."""
        names = dict.fromkeys(self.added_names())
        self.code.names_passed += len(names)
        if self.code.names_passed > _MOST_NAMES_PASSED:
            raise refuse("its names and includes pass the limit of what can be compiled. Split it up.", None)
        added = "".join(f", ({self.code.constant(n)}, {self.resolve(n).read()}, {self.unset(n)})" for n in names)
        return f"with_names({self.mapping}{added})" if added else self.mapping


class _NestedContext(Context):
    def __init__(self, outer: Context) -> None:
        super().__init__(outer.code, outer.mapping)
        self._outer, self._unset = outer, outer._unset


class TemplateContext(_NestedContext):
    """Adds what a template and its bases set at their top level, which their blocks can see."""

    def __init__(self, outer: Context, stores: Mapping[str, int]) -> None:
        super().__init__(outer)
        self._stores = stores

    def _load(self, name: str) -> Binding:
        outer = self._outer.resolve(name)
        return self.copy(outer, self._stores[name]) if name in self._stores else outer

    def added_names(self) -> list[str]:
        return [*self._outer.added_names(), *self._stores]


class FrameContext(_NestedContext):
    """Adds the locals of a frame as they are now, for an include, an import or a scoped block."""

    def __init__(self, frame: "Frame") -> None:
        super().__init__(frame.context)
        self._frame = frame

    def _load(self, name: str) -> Binding:
        outer, local = self._outer.resolve(name), self._frame.find(name)
        if local is None or not any(name in frame.stored for frame in self._frame.outwards()):
            return self.copy(outer) if outer.stores_left else outer
        binding = self.copy(local)
        if not local.is_set:
            binding.depends_on(outer)
            self.code.line(f"if {binding.name} is {self.unset(name)}: {binding.name} = {outer.name}", binding)
        return binding

    def added_names(self) -> list[str]:
        return [*self._outer.added_names(), *(name for frame in self._frame.outwards() for name in frame.stored)]


@dataclass(slots=True)
class Frame:
    """A scope, and where in the templates it stands. The branches of an `if` share their frame's names."""

    context: Context
    chain: list[Linked]
    """The template that is being rendered, then its bases."""
    level: int
    """Which of them this text belongs to."""
    label: str | None
    """What an error calls that template."""
    output: Buffer
    """Where the enclosing template, block or macro writes."""
    block: str | None = None
    names: dict[str, Binding] = field(default_factory=dict)
    stored: list[str] = field(default_factory=list)
    parent: "Frame | None" = None
    exports: Binding | None = None
    """At the top level of a template: the dict of what an import of it offers."""
    is_certain: bool = True
    """False within an `if`."""
    is_silent: bool = False
    """After `extends`, text outside the blocks is not printed."""

    def outwards(self) -> Iterable["Frame"]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent

    def find(self, name: str) -> Binding | None:
        return self.names.get(name) or (self.parent.find(name) if self.parent else None)

    def lookup(self, name: str) -> Binding:
        return self.find(name) or self.context.resolve(name)

    def inner(self, body: Iterable[nodes.Node], parameters: Iterable[str] = (), **changes: Any) -> "Frame":
        frame = replace(self, names={}, stored=[], parent=self, exports=None, is_certain=True, **changes)
        frame.enter(names_in(body), parameters)
        return frame

    def enter(self, usages: Mapping[str, Usage], parameters: Iterable[str] = ()) -> None:
        """Give each name its first value: an outer frame's, none if this frame sets it first, or else the context's."""
        context, code = self.context, self.context.code
        for name in parameters:
            self.names[name] = Binding(code.name(), usages[name].stores if name in usages else 0, is_set=True)
            self.stored.append(name)
        for name, usage in usages.items():
            outer = self.find(name)
            if name in self.names or (outer and not usage.stores):
                continue
            if usage.is_set_first and not outer:
                binding = Binding(code.name(), usage.stores)
                code.line(f"{binding.name} = {context.unset(name)}", binding)
            elif (binding := outer or context.resolve(name)).stores_left or usage.stores:
                binding = context.copy(binding, usage.stores)
            self.names[name] = binding
            self.stored += [name] * bool(usage.stores)
