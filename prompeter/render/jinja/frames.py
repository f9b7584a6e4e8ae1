"""Resolves each name of a template to a local of the compiled function, by Jinja's rules of scope."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from jinja2 import nodes

from prompeter.render.code import Buffer, Code
from prompeter.render.jinja.sandbox import Missing
from prompeter.render.jinja.source import Linked, block_called, refuse, super_levels
from prompeter.render.jinja.usages import Usage, names_in

_MOST_NAMES_PASSED = 300_000  # The code for them grows with the square of a template's size.


class KnownMacro(NamedTuple):
    """A macro whose function can be called directly."""

    function: str
    parameters: list[str]


class KnownModule(NamedTuple):
    """The local that holds an imported template, and the macros that it is sure to export."""

    local: str
    macros: dict[str, KnownMacro | None]


class KnownLoop(NamedTuple):
    """The code for those attributes of `loop` that need no `LoopContext`."""

    attributes: dict[str, str]


@dataclass(slots=True)
class Binding:
    """The local behind a name. While the name is not set, it holds that name's `Missing` constant."""

    local: str
    stores_left: int = 0
    is_set: bool = False
    is_input: bool = False
    known: KnownMacro | KnownModule | KnownLoop | None = None
    """What this holds from here on, if the compiler can be sure of it."""
    is_dict: str | None = None
    """For a loop's variable: a local that says whether it is a dict, so that each lookup need not ask."""

    def copy(self, code: Code, stores: int = 0) -> "Binding":
        return Binding(code.offer(self.local), stores, self.is_set, self.is_input, None if stores else self.known)


class Context:
    """The names that a template gets from outside: those in the dict `mapping`, or those of an outer context.

    The context of an include, an import or a scoped block adds what its `frame` has set, as it is at that point.
    """

    def __init__(self, code: Code, mapping: str, outer: "Context | None" = None, frame: "Frame | None" = None) -> None:
        self.code, self.mapping, self._outer, self._frame = code, mapping, outer, frame
        self._start = code.position()
        self._added: Mapping[str, Any] = frame.stored if frame else {}
        self._bindings: dict[str, Binding] = {}
        self._unset: dict[str, str] = outer._unset if outer else {}

    def extended(self, stores: Mapping[str, int]) -> "Context":
        """Add the names that a template and its bases set at their top level, which their blocks can see."""
        context = Context(self.code, self.mapping, self)
        context._added = stores
        context._bindings = {name: self.resolve(name).copy(self.code, count) for name, count in stores.items()}
        return context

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
        code = self.code
        if self._outer is None:
            return Binding(code.offer(f"{self.mapping}.get({code.constant(name)}, {self.unset(name)})"), is_input=True)
        outer = self._outer.resolve(name)
        if self._frame is None or name not in self._added:
            return outer.copy(code) if outer.stores_left else outer
        own = self._frame.names[name].copy(code)
        if not own.is_set:
            code.line(f"if {own.local} is {self.unset(name)}: {own.local} = {outer.local}", own.local)
        return own

    def added_names(self) -> dict[str, None]:
        """Return the names that `mapping` may lack, or hold with another value."""
        return self._outer.added_names() | dict.fromkeys(self._added) if self._outer else {}

    def as_dict(self) -> str:
        """Return an expression for all the names, for code that is not compiled in place."""
        code = self.code
        added = [f"({code.constant(n)}, {self.resolve(n).local}, {self.unset(n)})" for n in self.added_names()]
        code.names_passed += len(added)
        if code.names_passed > _MOST_NAMES_PASSED:
            raise refuse("its names and includes pass the limit of what can be compiled. Split it up.", None)
        return f"with_names({self.mapping}, {', '.join(added)})" if added else self.mapping


@dataclass(slots=True)
class Frame:
    """A scope, and where in the templates it stands. The branches of an `if` share their frame's names."""

    context: Context
    template: Linked
    """The template that is being rendered."""
    level: int
    """The place in its chain of the template that this text belongs to."""
    label: str | None
    """What an error calls that template."""
    output: Buffer
    """Where the enclosing template, block or macro writes."""
    block: str | None = None
    module: KnownModule | None = None
    """At the top level of a template: what an import of it offers."""
    names: ChainMap[str, Binding] = field(default_factory=ChainMap)
    stored: ChainMap[str, None] = field(default_factory=ChainMap)
    """The names that this frame, or one around it, sets."""
    is_certain: bool = True
    """False within an `if`."""
    is_silent: bool = False
    """After `extends`, text outside the blocks is not printed."""

    def lookup(self, name: str) -> Binding:
        return self.names.get(name) or self.context.resolve(name)

    def known(self, node: nodes.Node) -> KnownMacro | KnownModule | KnownLoop | None:
        """Return the macro, module or loop that an expression is sure to be."""
        if isinstance(node, nodes.Getattr) and isinstance(module := self.known(node.node), KnownModule):
            return module.macros.get(node.attr)
        return self.lookup(node.name).known if isinstance(node, nodes.Name) else None

    def renders_block(self, node: nodes.Node) -> bool:
        """Whether this is a call of `super` or of a block of `self`, and neither name means something else here."""
        if not isinstance(node, nodes.Call) or node.args or node.kwargs or node.dyn_args or node.dyn_kwargs:
            return False
        return "self" not in self.stored if block_called(node) else bool(self.block and super_levels(node.node))

    def as_context(self) -> Context:
        return Context(self.context.code, self.context.mapping, self.context, self)

    def inner(self, body: Iterable[nodes.Node], parameters: Iterable[str] = (), **changes: Any) -> "Frame":
        names, stored = self.names.new_child(), self.stored.new_child()
        frame = replace(self, names=names, stored=stored, module=None, is_certain=True, **changes)
        frame.enter(names_in(body), parameters)
        return frame

    def enter(self, usages: Mapping[str, Usage], parameters: Iterable[str] = ()) -> None:
        """Give each name its first value: an outer frame's, none if this frame sets it first, or else the context's."""
        context, code, own = self.context, self.context.code, self.names.maps[0]
        for name in parameters:
            own[name] = Binding(code.name(), usages[name].stores if name in usages else 0, is_set=True)
            self.stored[name] = None
        for name, usage in usages.items():
            outer = self.names.get(name)
            if name in own or (outer and not usage.stores):
                continue
            if usage.is_set_first and not outer:
                own[name] = Binding(code.offer(context.unset(name)), usage.stores)
            else:
                source = outer or context.resolve(name)
                own[name] = source.copy(code, usage.stores) if source.stores_left or usage.stores else source
            if usage.stores:
                self.stored[name] = None
