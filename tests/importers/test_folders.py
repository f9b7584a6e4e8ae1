"""What holds for the files of every other tool."""

import json
from pathlib import Path

import pytest

from prompeter import ConflictError, TemplateError
from tests.helpers import plain, write
from tests.importers.samples import COMPANIONS, FILES, LANGFUSE, SKILL

NAMES = ["capital.prompt", "chat", "cook", "night/SKILL", "Poem/skprompt", "toast", "triage"]


def test_a_folder_of_every_format_is_imported_checked_and_rendered(local, cli):
    write(FILES | COMPANIONS, "theirs")
    report = local.import_files("theirs")
    assert (report.new, [path for path, _ in report.skipped]) == (NAMES, ["theirs/Poem/config.json"])
    assert local.status("theirs").unchanged == NAMES
    assert [len(local.cases(name)) for name in ("capital.prompt", "triage")] == [1, 1]
    assert cli("check theirs").stdout.startswith("7 valid, 0 errors")
    assert "How do I make soup?" in cli("render theirs/cook.prompt --var dish=soup").stdout


def test_a_file_as_windows_and_editors_save_it_has_the_clean_files_digest(local):
    files = FILES | COMPANIONS
    write(files, "clean")
    write({name: "\ufeff" + content.replace("\n", "\r\n") for name, content in files.items()}, "windows")
    write({name: content.encode("utf-16") for name, content in files.items()}, "wide")
    write({name.upper(): content.replace("---\n", "--- \n") for name, content in files.items()}, "upper")

    def digests(folder, **options):
        prompts = local.import_files(folder, dry_run=True, **options).prompts
        return {name.lower(): prompt.digest for name, prompt in prompts.items()}

    assert digests("clean") == digests("windows") == digests("wide", encoding="utf-16") == digests("upper")


def test_the_order_and_quoting_of_settings_make_no_difference(read):
    def with_settings(settings):
        return read("a.prompt", f"---\nconfig: {{{settings}}}\n---\nHi").prompt.digest

    assert with_settings("topP: 0.5, maxOutputTokens: 9") == with_settings("maxOutputTokens: 9.0, topP: '0.5'")
    with pytest.raises(TemplateError, match=r":2: config\.topP: must be a number"):
        with_settings("topP: '0,5'")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.prompty", "---\nmodel: [\n---\nHi"),
        ("a.md", "{{#नाम}}Hi{{/नाम}}"),
        ("a.prompt", "{{#each a}}{{/each}}"),
        ("a.hbs", "{{#each a}}{{/each}}"),
        ("a.poml", "<poml><task>Hi</task></poml>"),
        ("a.json", '[["system", "Be {a}"], ["human", "{b}"]]'),
        ("a.json", '[["user", "Hi {a}"]]'),
        ("a.json", '[{"role": "user", "parts": [{"text": "Hi"}]}]'),
        ("a.json", '{"_type": "llm_chain", "prompt": {"_type": "prompt", "template": "Hi"}}'),
        ("a.json", json.dumps(LANGFUSE)),
    ],
    ids=lambda value: value[:20],
)
def test_a_prompt_that_cannot_be_read_stops_the_import_of_its_folder(local, name, content):
    write({name: content, "valid.md": "Hi"}, "theirs")
    with pytest.raises(TemplateError, match=f"^theirs/{name}"):
        local.import_files("theirs", label="production")


def test_data_is_still_skipped(local):
    write({"rows.json": '[{"prompt": "a", "completion": "b"}]', "staff.yaml": "- {role: cook}", "a.md": "Hi"}, "p")
    write({"site.yaml": "template_format: html", "accounts.json": '[["user", "al"], ["admin", "bo"]]'}, "p")
    assert len(local.import_files("p").skipped) == 4


def test_a_prompt_for_writing_a_readme_is_no_readme(local):
    write(dict.fromkeys(["readme.prompt.md", "CHANGELOG.prompty", "NOTICE.prompt", "README.da.md"], "Hi"), "p")
    assert local.import_files("p").new == ["CHANGELOG", "NOTICE", "readme.prompt"]


def test_export_never_writes_another_tools_file(local):
    write(FILES | COMPANIONS, "theirs")
    local.import_files("theirs")
    assert local.export("theirs").written == []
    local.export("ours")
    assert local.status("ours").unchanged == NAMES
    for name in NAMES:
        local.publish(name, plain("Edited"))
        with pytest.raises(ConflictError, match="another tool's format"):
            local.export("theirs", name, force=True)
    assert len(local.export("ours").written) == len(NAMES)
    left = {path.relative_to("theirs").as_posix(): path.read_text() for path in Path("theirs").rglob("*.*")}
    assert left == FILES | COMPANIONS


def test_an_agents_markdown_keeps_its_loose_front_matter_as_text(read):
    file = read("SKILL.md", SKILL)
    assert (file.template.name, file.template.description) == (None, "Use when: a pager rings")
    assert file.template.metadata == {"name": "Ops: Night", "argument-hint": "[port] [day]", "model": "opus"}
    assert file.prompt.render(host="db") == "Check $ARGUMENTS on db.\n"
    assert all(named in file.notes for named in ("'Ops: Night'", "'$ARGUMENTS'", "'model'"))


def test_a_prompty_file_is_found_wherever_one_of_ours_is(local):
    write({"a.prompty": "---\nsample: {q: 1}\n---\nuser:\n{{q}}", "a.cases.yaml": "- {name: b, inputs: {q: 2}}"}, "p")
    local.import_files("p")
    local.import_files("p/a.cases.yaml")
    assert [case.name for case in local.cases("a")] == ["sample", "b"]
    write({"tone.prompt": "Be brief.", "main.j2": "{% include 'tone' %}"}, "q")
    assert local.draft("q/main.j2").render() == "Be brief."
    local.publish("set/a", plain("Old"))
    assert local.prompt_set("set", prompts={"a": {"template": "q/tone.prompt"}})["a"].render() == "Be brief."


def test_an_input_that_another_tool_requires_gives_no_warning(local):
    write({"a.prompt": "---\ninput: {schema: {n: integer}}\n---\n{{n}}"}, "p")
    write({"b.prompty": "---\ninputs: {n: {kind: integer, required: true}}\n---\nSay {{n}}"}, "p")
    assert local.check("p") == (["a", "b"], [], [], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.prompty", "---\nmodel: {options: {additionalProperties: {api_key: FAKE}}}\n---\nHi"),
        ("a.prompt", "---\nmetadata: {api_key: FAKE}\n---\nHi"),
        ("a.yaml", "_type: prompt\ntemplate: Hi\nmetadata: {openai_api_key: FAKE}"),
        ("a.yaml", "template: Hi\nexecution_settings: {default: {api_key: FAKE}}"),
        ("a.prompt.yml", "messages: [{role: user, content: Hi}]\nmodelParameters: {api_key: FAKE}"),
    ],
)
def test_no_format_stores_a_credential(read, name, content):
    file = read(name, content)
    assert "FAKE" not in f"{file.template!r} {file.notes}" and "api_key" in file.notes


def test_a_file_that_a_langchain_prompt_names_is_a_part_of_it(local):
    write({"joke.yaml": "_type: prompt\ntemplate_path: joke.txt", "joke.txt": "On {topic}"}, "p")
    write({"shots.yaml": "_type: few_shot\nexample_prompt_path: one.yaml\nexamples: [{q: 1}]\nsuffix: S"}, "p")
    write({"one.yaml": "_type: prompt\ntemplate_path: one.md", "one.md": "Q: {q}"}, "p")
    report = local.import_files("p")
    assert (report.new, local.get("joke").render(topic="cats")) == (["joke", "shots"], "On cats")
    assert report.skipped[0] == ("p/joke.txt", "read as a part of p/joke.yaml")
    local.publish("one", plain("Other"))
    local.export("p", force=True)
    assert Path("p/one.md").read_text() == "Q: {q}"


def test_the_report_points_at_the_hidden_folders_of_coding_agents(local):
    write(dict.fromkeys([".claude/skills/a/SKILL.md", ".git/x.md", "b.md"], "Hi"), "repo")
    assert local.import_files("repo").skipped == [
        ("repo/.claude", "hidden. For the prompts in it, point import at repo/.claude/skills."),
        ("repo/.git", "hidden"),
    ]
    assert local.import_files("repo/.claude/skills").new == ["a/SKILL"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.prompty", "system:\nHi"),
        ("help.cases.yaml", "- {name: a}"),
        ("a.yaml", "template: Hi"),
        ("a.json", '[{"role": "user", "content": "Hi"}]'),
        ("a.prompt", "---\ninput:\n  schema: {n: integer}\n---\n{{n}}"),
        ("a.csv", "Name;Prompt\na;Hi"),
        ("skprompt.txt", "Hi"),
    ],
)
def test_the_txt_that_notepad_adds_is_an_error(read, name, content):
    with pytest.raises(TemplateError, match=f"'.txt' at its end.* Rename it to {name}.$"):
        read(f"{name}.txt", content)


@pytest.mark.parametrize("name", ["a.prompt.txt", "a.json.txt", "a.yaml.txt", "a.csv.txt", "a.md.txt"])
def test_a_plain_text_may_have_two_suffixes(read, name):
    assert read(name, "Format: {{kind}}").prompt.render(kind="x") == "Format: x"


@pytest.mark.parametrize("name", ["faq.case.yaml", "faq_cases.yml", "faq.yaml"])
def test_misnamed_cases_are_an_error_beside_their_template_and_else_skipped(local, name):
    write({name: "- {name: a, inputs: {q: 1}}", "fa.md": "Hi"}, "p")
    assert "named NAME.cases.yaml" in local.check("p").skipped[0].reason
    write({"faq.md": "{{q}}"}, "p")
    with pytest.raises(TemplateError, match=r"named faq\.cases\.yaml"):
        local.import_files("p")


OPAQUE = "FAKE" + "0a1b" * 6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.agent.md", f"---\nmcp-servers: {{a: {{env: {{SERVICE_TOKEN: {OPAQUE}}}}}}}\n---\nHi"),
        ("SKILL.md", f"---\nargs: [--login, ghp_{OPAQUE}]\n---\nHi"),
        ("a.csv", f"name,prompt,API key\na,Hi,{OPAQUE}"),
        ("a.prompt", f"---\nmetadata: {{openai: sk-proj-{OPAQUE}}}\n---\nHi"),
        ("a.prompt", f"---\nmetadata: {{endpoint: 'https://example.com/v1?key={OPAQUE}'}}\n---\nHi"),
        ("a.prompty", "---\nmetadata: {api_key: '${env:KEY:FAKE}'}\n---\nHi"),
    ],
)
def test_a_credential_is_neither_stored_nor_shown_wherever_it_stands(read, name, content):
    file = read(name, content)
    assert "FAKE" not in f"{file.template!r} {file.notes}" and "is a credential" in file.notes
    assert "Hi" in file.prompt.render()


def test_what_only_sounds_like_a_credential_stays_in_markdown(read):
    kept = {
        "authorization": "needed",
        "api-key": "${{ secrets.KEY }}",
        "topic": "sk-learn-for-beginners-2024-edition",
        "cache-key": OPAQUE,
    }
    assert read("SKILL.md", f"---\nmetadata: {json.dumps(kept)}\n---\nHi").template.metadata == kept


def test_cursors_rules_and_plain_handlebars_are_imported(local):
    rule = "---\ndescription:\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nUse {{style}}."
    write({"rule.mdc": rule, "a.hbs": "Hi {{user.name}}{{! a remark }}", "b.mustache": "Hi {{{who}}}"}, "p")
    assert local.import_files("p").new == ["a", "b", "rule"]
    assert local.get("rule").template.metadata == {"globs": "*.ts,*.tsx", "alwaysApply": False}
    texts = [local.get("a").render(user={"name": "Al"}), local.get("b").render(), local.get("rule").render(style="x")]
    assert texts == ["Hi Al", "Hi ", "Use x."]
