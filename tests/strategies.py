"""Valid templates of every kind, with awkward text in them."""

from hypothesis import strategies as st

AWKWARD = ["\n", "\n\n", " ", "\t", "\r\n", "---", "---\n", ": ", "#", "'", '"', "\\", "no", "1.10", "1e3", "~", "null"]
AWKWARD += ["\x85", "\u2028", "\ufeff", "\x1b", "æ", "日本", "😀", "- ", "|", "<<", "a: b\n", "...", "=", "010", "%"]

words = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\0{}"), max_size=5), max_size=6
).map("".join)
data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
common = {
    "description": words,
    "keywords": st.lists(
        st.sampled_from(["no", "1.10", "null", "qa", "en", "chat", "Æble", "a, b", "x: y"]), max_size=4
    ),
    "metadata": st.dictionaries(words, data, max_size=3),
    "config": st.dictionaries(words, data, max_size=3),
    "inputs": st.dictionaries(st.sampled_from(["x", "no", "1"]), st.fixed_dictionaries({}, optional={"default": data})),
}
HOLES = {"jinja2": "{{ x }}", "variables": "{{x}}{% y %}", "format": "{x}{{", "literal": "{{ {%"}


def bodies(syntax):
    return st.lists(words | st.just(HOLES[syntax]), max_size=4).map(" ".join)


def _written(syntax):
    message = st.fixed_dictionaries({"role": st.sampled_from(["system", "user"]), "content": bodies(syntax)})
    messages = st.lists(message | st.just({"placeholder": "history"}), min_size=1, max_size=3)
    options = {"trim_blocks": st.booleans(), "lstrip_blocks": st.booleans()} if syntax == "jinja2" else {}
    return st.one_of(
        st.fixed_dictionaries({"syntax": st.just(syntax), field: value}, optional=common | options)
        for field, value in (("template", bodies(syntax)), ("messages", messages))
    )


snippets = words | st.fixed_dictionaries(
    {"text": words.map(lambda word: word + "{x}"), "meta_data_vars": st.just(["x"])}, optional={"separator": words}
)
frame = {"text_before": snippets, "text_after": snippets, "prompt_text_markup": st.sampled_from(["bold", "quote"])}
section = st.fixed_dictionaries({}, optional=frame)
repeated = st.fixed_dictionaries({}, optional=frame | {"main_text": section, "seperator": words})
examples = st.fixed_dictionaries(
    {}, optional=frame | {"question_text": section, "context_text": repeated, "inner_seperator": words}
)
sections = st.fixed_dictionaries(
    {}, optional=common | {"system": snippets, "examples": examples, "context": repeated, "question": section}
)
templates = sections | st.sampled_from(list(HOLES)).flatmap(_written)
