"""The gate's rule about an input that has no declared type, and that a new version calculates with."""

from collections.abc import Iterator
from itertools import product

from prompeter.prompt.linked import LinkedTemplate
from prompeter.review.branch_values import branch_choices, calculated_names, with_values
from prompeter.review.samples import MOST_INPUTS_TRIED, Trial, sample_calls


def newly_numbers(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[str]:
    """Yield each input that takes the text '2' today, and in `new` works with the number 2 but not with that text."""
    known = set(calculated_names(old))
    names = [name for name in calculated_names(new) if name not in known and _may_be_text(old, new, name)]
    before, after, choices = Trial(old), Trial(new), branch_choices(old, new) if names else []
    texts = dict.fromkeys(names, "2")
    for name in names[:MOST_INPUTS_TRIED]:
        for sample, choice in product(sample_calls(old.interface, new.interface, name), choices):
            call = with_values(sample, choice)
            all_texts, as_text, as_number = {**call, **texts}, {**call, name: "2"}, {**call, name: 2}
            fails = after.text(all_texts) is None and after.text(as_text) is None  # Two texts can still be added.
            if fails and before.text(as_text) is not None and after.text(as_number) is not None:
                yield name
                break


def _may_be_text(old: LinkedTemplate, new: LinkedTemplate, name: str) -> bool:
    """A default that is a number shows what callers pass. A newly declared type is another rule's business."""
    was, now = old.interface.inputs.get(name), new.interface.inputs.get(name)
    return bool(was and now and not was.type and not now.type and not isinstance(was.default, int | float))
