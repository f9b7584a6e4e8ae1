from pathlib import Path

import pytest

from prompeter import LockFile, Registry, TemplateError
from tests.helpers import python, write

FILES = {
    "prompts/base.j2": "{% block a %}{% endblock %}",
    "prompts/bot/main.j2": "{% extends 'base' %}{% block a %}{{ x|shout }}{% endblock %}",
    "prompts/bot/pinned.j2": "{% include 'base@1' %}",
    "prompts/note.md": "Hello\n",
}


@pytest.fixture(autouse=True)
def locked(in_an_empty_folder):
    write(FILES)
    with Registry(":memory:") as registry:
        registry.import_files("prompts/base.j2")
        registry.import_files("prompts", filters="shout")
        LockFile().add(registry, "bot/main", "bot/pinned", "note")


def drifts():
    return list(map(str, LockFile().check_files("prompts")))


def test_files_are_compared_with_no_database():
    code = """
        import sys
        from prompeter.cli import main
        main(["lock", "check", "--files", "prompts"], standalone_mode=False)
        print("sqlalchemy" in sys.modules)
    """
    assert python(code) == "prompeter.lock is up to date.\nFalse\n"
    assert not Path("prompeter.db").exists()


def test_a_changed_file_or_base_is_named_and_a_pinned_base_is_not(cli):
    write({"prompts/base.j2": "New {% block a %}{% endblock %}", "prompts/note.md": "Bye", "prompts/more.md": "x"})
    assert drifts() == [
        "bot/main@1: prompts/base.j2 holds other content for its base.",
        "note@1: prompts/note.md holds other content.",
    ]
    assert "note@1" in cli("lock check --files prompts", 1).stdout


def test_a_moved_file_is_known_by_its_content_and_a_deleted_one_is_named():
    Path("prompts/note.md").rename("prompts/memo.md")
    assert drifts() == []
    Path("prompts/memo.md").unlink()
    assert drifts() == ["note@1: no file has this name or this content."]


def test_a_base_with_neither_a_file_nor_its_content_is_reported_as_not_checked(caplog):
    Path("prompts/base.j2").rename("prompts/part.j2")
    assert (drifts(), caplog.messages) == ([], [])
    write({"prompts/part.j2": "Changed"})
    assert drifts() == []
    assert caplog.messages == ["The base base@1 was not checked, since no file has its name or its content."]


def test_files_are_read_with_the_options_of_the_import(cli):
    write({"prompts/broken.yaml": "template: [", "prompts/note.md": "Hello\r\n"})
    with pytest.raises(TemplateError, match=r"broken\.yaml"):
        drifts()
    cli("lock check --files prompts --exclude broken.yaml")
    cli("lock check --files prompts --exclude broken.yaml -k extra", 1)
    assert "need --files" in cli("lock check --exclude broken.yaml", 2).stderr
    assert "no such file or folder" in cli("lock check --files promts", 1).stderr


def test_a_prompt_is_removed_with_no_database(cli):
    assert cli("lock remove note").stdout == "note  1 -> none\n"
    assert not Path("prompeter.db").exists()
