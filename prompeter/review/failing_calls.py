"""The gate's rule about a call that fails for a reason which the list of inputs does not show.

Examples are a new ``docs[0]`` on a list that may be empty, and a new ``day.strftime(...)`` on what may be a text.
"""

from collections.abc import Iterator
from itertools import product

from prompeter.errors import PrompeterError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.apis import CHAT
from prompeter.render.values import Values, copy_containers
from prompeter.review.branch_values import branch_choices, with_values
from prompeter.review.reasons import Reason
from prompeter.review.sample_messages import refusal, sample_parts
from prompeter.review.samples import Trial, full_call, sparse_calls


def failing_calls(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Reason]:
    """Name the first made-up call that works with `old` and fails with `new`."""
    if new.interface.filters:
        return
    # A default that is no text shows what callers pass. A flag is switched on, to enter its branch.
    defaults = {name: spec.default for name, spec in old.interface.inputs.items()}
    full = full_call(old.interface, old.interface.needs) | {
        name: True if default is False else default
        for name, default in defaults.items()
        if default not in (None, [], {}) and not isinstance(default, str)
    }
    calls = {"made-up values": full, **sparse_calls(old.interface, full)}
    before, after, has_parts = Trial(old), Trial(new), any(sample_parts(new.model))

    def failure(trial: Trial, template: LinkedTemplate, call: Values) -> PrompeterError | None:
        if isinstance(text := trial.render(call), PrompeterError):
            return text
        # An empty URL renders well, and only the request refuses it. OpenAI's chat API takes every kind of part.
        return refusal(CHAT, template.renderer.messages(copy_containers(call))) if has_parts else None

    for choice, (description, sample) in product(branch_choices(old, new), calls.items()):
        call = with_values(sample, choice)
        if (error := failure(after, new, call)) and not failure(before, old, call):
            message = f"a call with {description} works today, and would fail: {error.message.removesuffix('.')}"
            yield Reason("call_failed", "inputs", message)
            return
