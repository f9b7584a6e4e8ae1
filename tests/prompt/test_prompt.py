import logging
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from prompeter import NotFoundError, Registry, RenderError, TemplateError
from tests.helpers import BASE, PROMPTS, draft, text, write

CHILD = "{% extends 'base' %}{% block instructions %}{{ super() }} Use {{ tone }}.{% endblock %}"


@pytest.fixture
def child(local):
    return local.publish_many({"child": text(CHILD, config={"stop": ["a"]}), "base": text(BASE)})[0]


def test_nothing_that_a_prompt_hands_out_can_change_it(local):
    local.publish("a", text("{{ l }}", config={"stop": ["a"]}, inputs={"l": {"default": [1]}}))
    prompt = local.get("a@1")
    prompt.config["stop"].append("b")
    prompt.template.inputs["l"].default.append(2)
    prompt.inputs["l"].default.append(3)
    prompt.request("openai")["stop"].append("c")
    with pytest.raises(AttributeError):
        prompt.version = 2
    again = local.get("a@1")
    assert (again.render(), again.config, again.template.config) == ("[1]", {"stop": ["a"]}, {"stop": ["a"]})


def test_changing_the_published_mapping_changes_nothing(local):
    template = text("{{ l }}", inputs={"l": {"default": [1]}})
    prompt = local.publish("a", template)
    template["inputs"]["l"]["default"].append(2)
    assert prompt.render() == "[1]"


def test_a_prompt_pickles_with_its_bases_bindings_and_filters(child):
    changed = child.partial(tone="wit").override(examples="E")
    copy = pickle.loads(pickle.dumps(changed))
    assert (copy, copy.render()) == (changed, "Be helpful. Use wit.\nE")
    filtered = draft("{{ 'a'|shout }}", filters={"shout": str.upper, "unused": lambda x: x})
    assert pickle.loads(pickle.dumps(filtered)).render() == "A"


def test_threads_share_one_prompt(child):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: child.render(tone=n), range(200)))
    assert results == [f"Be helpful. Use {n}." for n in range(200)]


def test_partial_makes_an_input_optional(child):
    bound = child.partial(tone="wit")
    assert (bound.render(), bound.render(tone="care")) == ("Be helpful. Use wit.", "Be helpful. Use care.")
    assert (bound.ref, bound.inputs["tone"].required, child.inputs["tone"].required) == ("child@1", False, True)


def test_partial_keeps_its_values_for_every_render():
    cyclic = {}
    cyclic["self"] = cyclic
    bound = draft("{{ g|join }}{{ t[0].append(1) or t }}").partial(g=iter("ab"), t=([],), unused=cyclic)
    assert bound.render() == bound.render() == "ab([1],)"


def test_an_override_is_no_longer_the_stored_version(local, child):
    changed = child.override(instructions="New {{ x }}")
    assert (changed.render(x=1), list(changed.inputs), changed.config) == ("New 1", ["x"], child.config)
    assert (changed.ref, changed.modified, child.modified) == ("child@1+modified", True, False)
    assert changed.digest != child.digest
    with pytest.raises(NotFoundError):
        local.get(changed.ref)
    assert local.publish("kept", changed.template).render(x=1) == "New 1"


def test_super_is_the_prompts_own_block_else_its_ancestors(child):
    changed = child.override(instructions="{{ super() }} One.", examples="[{{ super() }}]")
    assert (
        changed.override(instructions="{{ super() }} Two.").render(tone="wit") == "Be helpful. Use wit. One. Two.\n[]"
    )


def test_override_text_is_jinja_and_is_not_escaped(child):
    changed = child.override(instructions="the user's {{ memory['x'] }} {")
    assert changed.render(memory={"x": "<dog>"}) == "the user's <dog> {"


def test_an_override_reaches_the_messages_of_a_chat():
    chat = {"messages": [{"role": "system", "content": CHILD}, {"role": "user", "content": "{% include 'base' %}"}]}
    messages = draft(chat, base=BASE).override(instructions="{{ super() }}!").render_messages(tone="wit")
    assert [message["content"] for message in messages] == ["Be helpful. Use wit.!", "Be helpful.!"]


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"instruction": "x"}, "Did you mean 'instructions'. The blocks are 'instructions', 'examples'"),
        ({"examples": "{{ super }}"}, "must be called"),
        ({"examples": "{% endblock %}{% block instructions %}"}, "syntax error"),
        ({"examples": "{{ x|nope }}"}, "unknown filter"),
        ({"examples": "{% include 'other' %}"}, "not pinned"),
        ({"examples": None}, "must be text"),
    ],
)
def test_a_faulty_override_is_refused(child, blocks, message):
    with pytest.raises(TemplateError, match=message):
        child.override(**blocks)


@pytest.fixture
def agents(local):
    local.import_files(PROMPTS)
    return local


SQL = {"dialect": "DuckDB", "table": "t", "tables": [{"name": "t", "columns": ["a"]}]}


def test_the_base_shows_tool_context_from_memory_and_from_the_call(agents):
    base = agents.get("Actor/main")
    assert base.blocks == ("instructions", "context", "tools", "examples")
    assert (base.render(), base.render(memory={"tool_context": "M"}, tool_context="T")) == ("", "M\nT")


def test_an_agent_overrides_extends_and_adds_examples(agents):
    def main(**blocks):
        return agents.prompt_set("ChatAgent", template_overrides={"main": blocks})["main"].render(table="t", schema="s")

    stored, context = main(), "The table t has this schema: s"
    instructions = stored.removesuffix(context).strip()
    assert main(instructions="Forecast it.") == f"Forecast it.\n\n{context}"
    assert main(instructions="{{ super() }} Rhyme.") == f"{instructions} Rhyme.\n\n{context}"
    assert main(examples="\nExamples:\n'''\nAhoy.\n'''\n").endswith(f"{context}\n\n\n\n\n\nExamples:\n'''\nAhoy.\n'''")


def test_an_agent_has_several_prompts_and_each_is_changed_alone(agents):
    prompts = agents.prompt_set("sqlagent/", template_overrides={"find_joins": {"instructions": "Join."}})
    assert list(prompts) == ["find_joins", "main", "require_joins", "select_table"]
    assert prompts["find_joins"].render(**SQL) == "Join.\n\nTables:\n- t(a)"
    assert prompts["main"] == agents.get("SQLAgent/main")
    assert prompts.get("nope") is None


def replaced(agents, **settings):
    return agents.prompt_set("SQLAgent", prompts={"select_table": settings})["select_table"]


def test_a_replacement_is_inline_text_and_warns_of_dropped_inputs(agents):
    with pytest.warns(UserWarning, match="does not use the inputs 'tables'"):
        prompt = replaced(agents, template='\nPick {table} as {{"name": 1}}\n', response_model=object)
    assert prompt.render_messages(table="t") == [{"role": "system", "content": '\nPick t as {"name": 1}\n'}]
    assert prompt.ref == "SQLAgent/select_table@1+modified"


@pytest.mark.filterwarnings("ignore:the replacement")
def test_a_replacement_may_be_a_file_that_extends_the_pinned_base(agents, tmp_path):
    write({"own.jinja2": "{% extends 'Actor/main.jinja2' %}{% block context %}{{ table }}{% endblock %}"})
    agents.publish("Actor/main", text("changed{% block context %}{% endblock %}"))
    for template in ("own.jinja2", tmp_path / "own.jinja2"):
        assert replaced(agents, template=template).render(table="t") == "t"
    assert replaced(agents, template="{{ table|upper }}", syntax="jinja2").render(table="t") == "T"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"template": "gone.jinja2"}, "gone.jinja2: cannot read"),
        ({"template": "Pick {{ table }}"}, "'syntax': 'jinja2'"),
        ({"template": "{% if x %}{% endif %}"}, "'syntax': 'jinja2'"),
        ({"templat": "x"}, "Did you mean 'template'"),
    ],
)
def test_a_doubtful_replacement_is_refused(agents, settings, message):
    with pytest.raises(TemplateError, match=message):
        replaced(agents, **settings)


def test_an_unknown_prompt_or_folder_is_an_error(agents):
    for argument in ("template_overrides", "prompts"):
        with pytest.raises(NotFoundError, match="Did you mean 'find_joins'"):
            agents.prompt_set("SQLAgent", **{argument: {"find_join": {}}})
    with pytest.raises(NotFoundError, match="Did you mean 'SQLAgent'"):
        agents.prompt_set("SQLAgnt")


def test_only_log_level_logs_a_rendered_prompt(child, caplog):
    with caplog.at_level(logging.DEBUG):
        child.render(tone="private")
    assert "private" not in caplog.text
    with Registry(log_level="debug") as logging_registry:
        logging_registry.get("child").render(tone="wit")
    child.render(tone="private")
    assert caplog.messages[-1] == "rendered child@1:\nBe helpful. Use wit."


RAG = {"examples": {}, "context": {}, "inputs": {"example_texts": {"default": [{"question": "q", "answer": "a"}] * 2}}}


def test_fit_drops_as_little_as_it_can_with_few_renders():
    prompt, counts = draft(RAG), []
    inputs = {"user_prompt": "U", "context_texts": [f"piece{n}" for n in range(1000)]}

    def count(rendered):
        counts.append(len(rendered.split()))
        return counts[-1]

    assert prompt.fit(inputs, max_tokens=306, count_tokens=count) == inputs | {
        "context_texts": inputs["context_texts"][:300]
    }
    assert len(counts) <= 14
    assert prompt.fit(inputs, max_tokens=1006, count_tokens=count) == inputs
    assert prompt.fit(inputs, max_tokens=5, count_tokens=count) == {
        "user_prompt": "U",
        "context_texts": ["piece0", "piece1"],
        "example_texts": [{"question": "q", "answer": "a"}],
    }
    assert len(inputs["context_texts"]) == 1000


def test_fit_takes_any_list_and_says_when_it_cannot():
    prompt = draft("ab{{ rows|join }}")
    assert prompt.fit({"rows": list("cdef")}, max_tokens=3, count_tokens=len, drop=["rows"]) == {"rows": ["c"]}
    with pytest.raises(RenderError, match="takes 2 tokens even with rows empty"):
        prompt.fit({"rows": ["c"]}, max_tokens=1, count_tokens=len, drop=["rows"])
    with pytest.raises(RenderError, match="Did you mean 'rows'"):
        prompt.fit({"rows": []}, max_tokens=1, count_tokens=len, drop=["row"])
