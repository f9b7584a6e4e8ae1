"""The gate's rule about an input or a key that has no declared type, and that a new version calculates with."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from typing import Any

from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.conditions import EACH, Path
from prompeter.review.branch_values import branch_choices, calculated_names, with_values
from prompeter.review.samples import MOST_INPUTS_TRIED, Trial, sample_calls


def newly_numbers(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Path]:
    """Yield each input or key that takes the text '2' today, and in `new` works with the number 2 but not that text."""
    names = set(calculated_names(new)) - set(calculated_names(old))
    read = dict.fromkeys([*zip(old.interface.inputs), *old.interface.needs])
    paths = [path for path in read if path[-1] in names and _may_be_text(old, new, path)]
    before, after, choices = Trial(old), Trial(new), branch_choices(old, new) if paths else []
    for path in paths[:MOST_INPUTS_TRIED]:
        for sample, choice in product(sample_calls(old.interface, new.interface, path[0]), choices):
            call = with_values(sample, choice)
            as_text, as_number = _with_value(call, path, "2"), _with_value(call, path, 2)
            all_texts = reduce(lambda values, other: _with_value(values, other, "2"), paths, call)
            fails = after.text(all_texts) is None and after.text(as_text) is None  # Two texts can still be added.
            if fails and before.text(as_text) is not None and after.text(as_number) is not None:
                yield path
                break


def _with_value(held: Any, path: Path, value: Any) -> Any:
    """Return a copy of a made-up value that has another one at the end of a path."""
    if not path:
        return value
    if isinstance(held, list):
        return [_with_value(item, path[1:], value) for item in held]
    return {**held, path[0]: _with_value(held.get(path[0]), path[1:], value)} if isinstance(held, dict) else held


def _may_be_text(old: LinkedTemplate, new: LinkedTemplate, path: Path) -> bool:
    """A default that is a number shows what callers pass. A newly declared type is another rule's business."""
    was, now = old.interface.inputs.get(path[0]), new.interface.inputs.get(path[0])
    if not (was and now) or (len(path) == 1 and (was.type or now.type)):
        return False
    default = was.default
    for key in path[1:]:
        if key == EACH and isinstance(default, list):
            default = next(iter(default), None)
        else:
            default = default.get(key) if isinstance(default, dict) else None
    return not isinstance(default, int | float)
