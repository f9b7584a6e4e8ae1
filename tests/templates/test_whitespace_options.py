from prompeter import get_prompt_template
from tests.helpers import write

OPTIONS = "---\ntrim_blocks: true\nlstrip_blocks: true\n---\n"
BODY = "  {% if true %}\nx\n  {% endif %}\n."


def test_front_matter_sets_the_options_and_an_export_keeps_them(local):
    local.import_files(write({"a.j2": OPTIONS + BODY}, "in"))
    assert local.get("a").render() == "x\n."
    local.export("out")
    assert get_prompt_template("out/a.jinja2") == local.get("a").template


def test_an_option_that_changes_nothing_stays_metadata():
    write({"a.md": OPTIONS + "x", "b.j2": "---\ntrim_blocks: false\n---\nx"})
    assert get_prompt_template("a.md").metadata == {"trim_blocks": True, "lstrip_blocks": True}
    assert get_prompt_template("b.j2").metadata == {"trim_blocks": False}
