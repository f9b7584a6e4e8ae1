"""List, search, show, log, diff and dependents."""

from tests.helpers import on_a_terminal


def test_lists_are_tab_separated_in_a_pipe_and_have_json(cli, as_json, drafted):
    assert cli("list -k RAG").stdout == "team/faq@2\tstaging\trag\t\n"
    assert [record["version"] for record in as_json("search FAQ --all-versions")] == [1, 2]
    assert as_json("list -k rag")[0]["label_versions"] == {"production": 1, "staging": 2}
    assert as_json("keywords") == [{"keyword": "rag", "count": 1}]
    assert as_json("label list team/faq")[0] == {"name": "team/faq", "label": "production", "version": 1}
    assert cli("dependents base").stdout == "team/faq@1\tbase@1\tproduction\toutdated\nteam/faq@2\tbase@2\tstaging\t\n"


def test_a_terminal_of_80_columns_shows_keywords_and_what_is_in_production(local):
    template = {"template": "1", "keywords": ["billing", "refunds"], "description": "Answers a question. " * 5}
    local.set_label("production", local.publish("support/answers/faq", template).ref)
    local.publish("support/answers/faq", template | {"template": "2"})
    lines = on_a_terminal("list", NO_COLOR="1", TERM="dumb").splitlines()
    assert lines[1].split() == ["support/answers/faq@2", "production=1", "billing,", "refunds"]
    assert "Answers a question." in lines[2] and max(map(len, lines)) <= 80


def test_a_logged_digest_leads_to_its_version(cli, as_json, drafted):
    digest = as_json("show team/faq@1")["digest"]
    cli("archive team/faq")
    assert cli(f"list --digest {digest[:8]}").stdout.startswith("team/faq@1\t")


def test_show_gives_the_inputs_and_what_a_label_meant(cli, as_json, drafted):
    assert as_json("show team/faq")["inputs"]["tone"]["required"] is True
    assert "tone (required)" in cli("show team/faq").stdout
    before = as_json("releases")[0]["created_at"]
    cli("promote staging production --force")
    assert [as_json(f"show team/faq@production {at}")["version"] for at in (f"--at {before}", "")] == [1, 2]
    assert "is no time" in cli("show team/faq@production --at noon", 1).stderr


def test_render_preview_and_diff_take_a_name_with_a_slash(cli, drafted):
    assert (cli("render team/faq@1").stdout, cli("preview team/faq").stdout) == ("Be helpful.", "Be {tone}.")
    assert "breaking: new required input 'tone'" in cli("diff team/faq@1 prompts/team/faq.j2", 1).stdout
    assert "+Be kind." in cli("diff team/faq@1 team/faq@2 --var tone=kind", 1).stdout
    cli("diff team/faq@1 team/faq@2 --var tone=helpful")


def test_the_log_has_every_kind_of_change(cli, as_json, imported):
    for command in (
        "tag add k",
        "tag remove k",
        "label remove production",
        "rollback production",
        "archive",
        "restore",
    ):
        assert cli(f"{command} team/faq").stdout.startswith("team/faq  ")
    cli("rename team/faq faq")
    actions = [entry["action"] for entry in as_json("log faq")]
    assert actions == ["publish", "set", "tag", "untag", "remove", "rollback", "archive", "restore", "rename"]
    assert "renamed from team/faq" in cli("log team/faq").stdout
