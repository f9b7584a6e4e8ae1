"""Operators and calls. Those whose result can far outgrow their operands are checked first."""

import operator
from collections.abc import Callable, Mapping, MappingView
from itertools import islice
from sys import getrefcount
from typing import Any

from prompeter.render.budget import ITEM, SHORT, Budget, check_bits
from prompeter.render.jinja.costs import METHOD_CHECKS, NUMBERS, TEXTS, comparisons_at_once
from prompeter.render.jinja.printing import (
    check_size,
    expect_text,
    iterate,
    listed,
    measure,
    percent,
    with_clock_checks,
)
from prompeter.render.stable_text import SCALARS, members, ordered

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_SCANNED: tuple[type, ...] = (list, tuple, type({}.values()))
_SEQUENCES = (str, bytes, list, tuple)
_KEEP_ITERATORS = ("append", "get", "insert", "pop", "setdefault")
_SET_OPERATIONS = ("difference", "intersection", "symmetric_difference")
_TAKE_ITERABLES = {"extend", "fromkeys", "isdisjoint", "issubset", "issuperset", "join", "union", "update"}
_TAKE_ITERABLES |= {*_SET_OPERATIONS, *(f"{name}_update" for name in _SET_OPERATIONS)}


def operate(budget: Budget, symbol: str, left: Any, right: Any) -> Any:
    if type(left) in NUMBERS and type(right) in NUMBERS and abs(left) < 1e99 and abs(right) < 1e99 and symbol != "**":
        return OPERATORS[symbol](left, right)
    if isinstance(left, int) and isinstance(right, int):
        if symbol == "**" and abs(left) > 1:
            check_bits((left.bit_length() - 1) * right)
    elif symbol == "%" and isinstance(left, TEXTS):
        return percent(budget, left, right)
    elif symbol == "+" and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
        if (length := len(left) + len(right)) > SHORT:
            _expect_sequence(budget, length, left, right)
        elif type(left) is str:
            return operator.add(left, right)
    elif symbol == "*":
        sequence, times = (left, right) if isinstance(left, _SEQUENCES) else (right, left)
        if isinstance(sequence, _SEQUENCES) and hasattr(times, "__index__"):
            _expect_sequence(budget, len(sequence) * operator.index(times), sequence)
    elif symbol == "-" and (isinstance(left, MappingView) or isinstance(right, MappingView)):
        left, right = (list(iterate(budget, side)) for side in (left, right))
        measure(budget, left + right, "memory")
        # Python's result is a set. This one keeps the order of the left side.
        unwanted = set(with_clock_checks(budget, right))
        kept = {member: None for member in with_clock_checks(budget, left) if member not in unwanted}
        return budget.charge(kept).keys()
    return budget.charge(OPERATORS[symbol](left, right))


def _expect_sequence(budget: Budget, length: int, *sources: Any) -> None:
    expect_text(budget, length if isinstance(sources[0], TEXTS) else ITEM * length, *sources)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Budget, Any, Any], Any]:
    def guarded(budget: Budget, left: Any, right: Any) -> Any:
        if type(left) in NUMBERS:
            return compare(left, right)
        budget.check_clock()
        # The smaller side bounds the work, and lists of different lengths are unequal at once.
        if type(left) not in SCALARS and type(right) not in SCALARS and not budget.is_input(right):
            by_length = compare in (operator.eq, operator.ne) and type(left) is type(right) is list
            if not (by_length and len(left) != len(right)):
                check_size(budget, left)
        return compare(left, right)

    return guarded


def contains(budget: Budget, item: Any, container: Any) -> bool:
    if type(container) in _SCANNED and len(container) > (step := comparisons_at_once(budget, item, container)):
        rest = iter(container)
        return any(item in islice(rest, step) for _ in with_clock_checks(budget, range(0, len(container), step)))
    return check_size(budget, item) in container


COMPARISONS: dict[str, Callable[[Budget, Any, Any], Any]] = {
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "in": contains,
    "not in": lambda budget, item, container: not contains(budget, item, container),
}


def call_method(budget: Budget, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a method of a text, a number or a built-in container."""
    owner, name = method.__self__, method.__name__
    budget.check_clock()
    if args and name not in _KEEP_ITERATORS:
        args = tuple(map(listed, args))
    if name in _TAKE_ITERABLES and not (type(owner) is dict and args and hasattr(args[0], "keys")):
        count = 1 if name == "fromkeys" else len(args)
        args = (*(a if isinstance(a, Mapping) else list(iterate(budget, a)) for a in args[:count]), *args[count:])
    if name not in ("append", "extend", "insert", "join"):  # Any other may hash or compare its arguments.
        for argument in args[:1] if name in ("fromkeys", "get", "pop", "setdefault") else args:
            if name in _TAKE_ITERABLES and type(argument) is list:
                measure(budget, argument, "memory")
            else:
                check_size(budget, argument)
    if check := METHOD_CHECKS.get(name):
        check(budget, owner, *args, **kwargs)
    if isinstance(owner, (list, dict, set)):
        return _call_on_container(budget, method, args, kwargs)
    result = method(iterate(budget, args[0]), *args[1:]) if name == "fromkeys" and args else method(*args, **kwargs)
    if isinstance(owner, TEXTS) and isinstance(result, (list, tuple)) and len(owner) > ITEM * len(result):
        for piece in result:  # These are longer than a member counts as, and may outlive their list.
            budget.track(piece, len(piece))
    return result if result is owner else budget.charge(result)


def _call_on_container(budget: Budget, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, name = method.__self__, method.__name__
    before = len(owner)
    if name == "pop" and isinstance(owner, set) and owner:  # Python would take any member.
        owner.remove(result := ordered(owner)[0])
    elif name in _TAKE_ITERABLES and not isinstance(owner, list):  # Keys that collide take quadratic time.
        result = method(*(iterate(budget, argument) for argument in args), **kwargs)
    else:
        result = method(*args, **kwargs)
    if len(owner) != before or name == "update":
        budget.has_changed_inputs |= budget.is_input(owner)
        budget.track(owner, ITEM * (len(owner) - before), grown=True)
        budget.charge_members((*args, *kwargs.values(), *(members(args[0]) if args and name == "update" else ())))
    return budget.charge(result) if getrefcount(result) <= 2 else result


def call_foreign(budget: Budget, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a function of the application's. It is trusted with its arguments, and may store them anywhere."""
    budget.check_clock()
    for argument in (*args, *kwargs.values()):
        budget.has_changed_inputs |= type(argument) not in SCALARS and not budget.is_input(argument)
    result = function(*args, **kwargs)
    return budget.charge(result) if getrefcount(result) <= 2 else result  # Otherwise it is the caller's.
