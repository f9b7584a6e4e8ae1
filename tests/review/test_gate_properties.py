from contextlib import suppress
from itertools import permutations, product

from hypothesis import given
from hypothesis import strategies as st

from prompeter import RenderError, TemplateError
from prompeter.prompt.prompt import unwrap
from prompeter.review.gate import breaking_changes
from tests.helpers import draft, text

LEFT_OUT = object()
NAMES = st.sampled_from("ab")
TESTS = st.recursive(
    st.builds(
        str.format, st.sampled_from(["{}", "{} is defined", "{}|default('')", "'k' in {}", "{}.k is defined"]), NAMES
    ),
    lambda inner: st.builds(str.format, st.sampled_from(["not ({})", "({}) and ({})", "({}) or ({})"]), inner, inner),
    max_leaves=3,
)
PRINTS = [
    "{{ X }}",
    "{{ X.k }}",
    "{{ X|default(1) }}",
    "{% set X = {'k': 1} %}",
    "{% for i in l %}{{ i.k }}{{ X }}{% endfor %}",
    "",
]
TEXTS = st.recursive(
    st.builds(lambda shape, name: shape.replace("X", name), st.sampled_from(PRINTS), NAMES),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("{{% if {} %}}{}{{% else %}}{}{{% endif %}}".format, TESTS, inner, inner)
    ),
    max_leaves=4,
)
DEFAULTS = st.dictionaries(NAMES, st.sampled_from([{"default": {}}, {"default": {"k": 1}}]))
VALUES = {"a": [{}, {"k": 1}, {"j": 1}], "b": [{}, {"k": 1}, {"j": 1}], "l": [[], [{}], [{"k": 1}]]}


def rendered(prompt, call):
    with suppress(RenderError):
        return prompt.render(**call)
    return None


def passing_pairs(templates):
    prompts = []
    for template in templates:
        with suppress(TemplateError):
            prompts.append(draft(template))
    return [(old, new) for old, new in permutations(prompts, 2) if not breaking_changes(unwrap(old), unwrap(new))]


def calls(prompt, values):
    for chosen in product(*([LEFT_OUT, *values[name]] for name in prompt.inputs)):
        yield {name: value for name, value in zip(prompt.inputs, chosen, strict=True) if value is not LEFT_OUT}


@given(st.lists(st.builds(lambda source, inputs: text(source, inputs=inputs), TEXTS, DEFAULTS), min_size=3, max_size=5))
def test_whatever_passes_the_gate_breaks_no_call(templates):
    for old, new in passing_pairs(templates):
        for call in calls(old, VALUES):
            assert rendered(new, call) is not None or rendered(old, call) is None, (old.template, new.template, call)


# Each of these shows any text that it is given. They differ in what they make of None and of a missing input.
SHOWS = {
    "jinja2": [
        "{{ X }}",
        "{{ X or 'd' }}",
        "{{ X|default('d') }}",
        "{{ X|default('d', true) }}",
        "{% if X %}{{ X }}{% endif %}",
    ],
    "variables": ["{{ X }}"],
    "format": ["{X}"],
}
DECLARATIONS = st.sampled_from(
    [{}, {"default": "d"}, {"type": "string"}, {"type": "string", "default": "d"}, {"ignored": True}]
)


@st.composite
def wordings(draw):
    syntax = draw(st.sampled_from(["jinja2", *SHOWS]))
    shapes = st.sampled_from([*SHOWS[syntax], *SHOWS[syntax], "(X)"])
    source = " ".join(draw(shapes).replace("X", name) for name in "ab")
    return text(source, syntax=syntax, inputs=draw(st.dictionaries(NAMES, DECLARATIONS)))


@given(st.lists(wordings(), min_size=4, max_size=6))
def test_whatever_passes_the_gate_loses_no_value_and_keeps_none_working(templates):
    for old, new in passing_pairs(templates):
        ignored = {name for name, declared in new.template.inputs.items() if declared.ignored}
        for call in calls(old, {name: [None, f"<{name}>"] for name in "ab"}):
            if (before := rendered(old, call)) is None:
                continue
            after, shown = rendered(new, call), (old.template, new.template, call)
            assert after is not None, shown
            assert all(value in after for name, value in call.items() if value and name not in ignored), shown
            assert "None" in before or "None" not in after, shown
