"""What the analysis knows at one place in a template: the names that are set, and when it gets there."""

from dataclasses import dataclass, field
from typing import Any

from jinja2 import nodes

from prompeter.render.conditions import ALWAYS, EACH, Condition, Fact, Needs, Path, add_need, both
from prompeter.render.jinja.source import refuse

# At the end of a path, these stand for values that a filter has built around a part of an input.
LIST_OF = "\0list"
PAIR_WITH = "\0pair"

_MOST_EFFORT = 15_000_000  # in names copied; about a second
_RECORDING = 40
_LONGEST_PATH = 8
_MOST_PATHS = 2000  # includes can multiply keys without end; inputs themselves are always recorded


def items_of(path: Path | None) -> Path | None:
    return path and (path[:-1] if path[-1] == LIST_OF else (*path, EACH))


@dataclass(eq=False)
class Macro:
    needs: Needs
    parameters: list[str]
    names: dict[str, Any]
    """What is set where the macro is defined."""
    isolated_at: int | None = None
    """The line of the import, if that lacks `with context`, so that the macro cannot see the inputs."""


@dataclass
class Module:
    exports: dict[str, Any]
    context: dict[str, Any] | None
    """What is set at the import, if that is `with context`."""
    line: int

    def member(self, name: str) -> Macro | None:
        if not isinstance(macro := self.exports.get(name), Macro):
            return None
        isolated_at = self.line if self.context is None else None
        return Macro(macro.needs, macro.parameters, (self.context or {}) | macro.names, isolated_at)


@dataclass
class MaybeBound:
    """A name that only some branches have set. Otherwise it is an input."""

    unset: Condition

    def within(self, condition: Condition) -> Condition:
        cases = both(condition, self.unset)
        return frozenset(case for case in cases if not any(f._replace(holds=not f.holds) in case for f in case))


class Effort:
    """Bounds the analysis, whose work can grow with the square of a template's size."""

    def __init__(self) -> None:
        self._left = _MOST_EFFORT

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise refuse("its names, branches and includes pass the limit of what can be checked. Split it up.", None)


@dataclass
class Scope:
    effort: Effort
    needs: Needs
    """Collects the inputs and keys that are read."""
    names: dict[str, Any] = field(default_factory=dict)
    """What the template has set: the path that a name stands for, a macro, a module, `MaybeBound`, or None."""
    shared: dict[str, Any] | None = None
    """The names that blocks can see, where those are not all of `names`."""
    when: Condition = ALWAYS
    guarded_keys: frozenset[Path] = frozenset()
    """Keys that a `selectattr` has tested with `defined`, so that they are optional from here on."""

    hidden: frozenset[str] = frozenset()
    """Names that a later `set` keeps from being inputs here; Jinja reserves them from the start of a scope."""
    has_jumped: bool = False
    """Whether a `break` or a `continue` lies on some path to here."""

    def branch(self, condition: Condition) -> "Scope":
        self.effort.spend(len(self.names))
        return Scope(
            self.effort,
            self.needs,
            dict(self.names),
            self.shared,
            both(self.when, condition),
            self.guarded_keys,
            self.hidden,
        )

    def inner(self, names: dict[str, Any]) -> "Scope":
        self.effort.spend(len(self.names))
        shared = self.names if self.shared is None else self.shared
        return Scope(self.effort, self.needs, self.names | names, shared, self.when, self.guarded_keys, self.hidden)

    def guards(self, path: Path) -> bool:
        return all(Fact("defined", path) in case for case in self.when)

    def path(self, node: nodes.Node) -> Path | None:
        """Return the path of a name, or of constant keys below one."""
        match node:
            case nodes.Name():
                bound = self.names.get(node.name, (node.name,))
                return (node.name,) if isinstance(bound, MaybeBound) else bound if isinstance(bound, tuple) else None
            case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
                owner = self.path(node.node)
                return owner and (*owner, key)
        return None

    def macros(self) -> dict[str, Any]:
        self.effort.spend(len(self.names))
        return {name: value for name, value in self.names.items() if isinstance(value, Macro | Module)}

    def macro(self, node: nodes.Node) -> Macro | None:
        match node:
            case nodes.Name() if isinstance(macro := self.names.get(node.name), Macro):
                return macro
            case nodes.Getattr(node=nodes.Name(name=name)) if isinstance(module := self.names.get(name), Module):
                return module.member(node.attr)
        return None

    def call(self, macro: Macro, arguments: list[Path | None], keywords: dict[str, Path | None]) -> None:
        bound = dict.fromkeys(macro.parameters) | dict(zip(macro.parameters, arguments, strict=False)) | keywords
        names, needs = macro.names | bound, macro.needs
        if macro.isolated_at:
            for (name, *_), condition in needs.items():
                if name not in names and condition == ALWAYS:
                    message = (
                        f"an imported macro reads {name!r}, which it cannot see. End the import with 'with context'."
                    )
                    raise refuse(message, macro.isolated_at)
            needs = {path: condition for path, condition in needs.items() if path[0] in bound}
        self.record_needs(needs, names)

    def record_needs(self, needs: Needs, names: dict[str, Any]) -> None:
        """Record the needs of a block, macro or template that sees `names` as set."""
        pending, seen = [(needs, names, ALWAYS)], set()
        while pending:
            needs, names, reached = pending.pop()
            self.effort.spend(_RECORDING * len(needs))
            for (name, *keys), condition in list(needs.items()):
                bound = names.get(name, (name,))
                if isinstance(bound, tuple) and (keys or name not in names):  # an alias was recorded where it was set
                    self.record((*bound, *keys), both(reached, condition))
                elif isinstance(bound, MaybeBound):
                    if (needed := bound.within(both(self.when, both(reached, condition)))) or not condition:
                        self.record((name, *keys), needed)
                elif isinstance(bound, Macro) and bound not in seen and not bound.isolated_at:
                    seen.add(bound)
                    own = bound.names | dict.fromkeys(bound.parameters)
                    pending.append((bound.needs, own, both(reached, condition)))

    def record(self, path: Path | None, condition: Condition) -> Path | None:
        """Note that `path` is needed here under `condition`, and return it."""
        if not path or len(path) > _LONGEST_PATH:
            return None
        if (
            path in self.guarded_keys
            or LIST_OF in path
            or PAIR_WITH in path
            or (len(path) > 1 and len(self.needs) > _MOST_PATHS)
        ):
            return path
        # `user.email` is only read when `user` is defined, so that is not recorded as a condition on `email`.
        owners = [path[:end] for end in range(1, len(path))]
        implied = {Fact("defined", owner) for owner in owners}
        implied.update(Fact("true", owner) for owner in owners if path[len(owner)] == EACH)
        cases = (case - implied for case in both(self.when, condition) if Fact("defined", path) not in case)
        add_need(self.needs, path, frozenset(cases))
        return path
