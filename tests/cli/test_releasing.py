"""Labels, promotions, rollbacks, the lock file and purging."""

import subprocess

import pytest

from tests.helpers import CLI, write


def test_the_gate_refuses_and_force_is_logged(cli, drafted):
    refusal = cli("label set production team/faq", 1).stderr
    assert "new required input 'tone'" in refusal and "pass --force" in refusal and "force=True" not in refusal
    assert cli("label set production team/faq --force -m why").stdout == "team/faq  production: 1 -> 2 (forced)\n"
    assert "why; new required input 'tone'" in cli("log team/faq").stdout


def test_a_promotion_is_previewed_made_listed_and_undone(cli, as_json, drafted):
    assert "+++ team/faq@2" in cli("diff --labels production staging", 1).stdout
    assert list(as_json("diff --labels production staging", 1)) == ["base", "team/faq"]
    assert "Release 3." in cli("promote staging production --force -m May").stderr
    cli("diff --labels production staging")
    assert (
        cli("rollback production").stdout
        == "base  production: 2 -> 1 (rollback)\nteam/faq  production: 2 -> 1 (rollback)\n"
    )
    rows = [line.split("\t") for line in cli("releases production --limit 2").stdout.splitlines()]
    assert [[row[0], *row[2:]] for row in rows] == [
        ["4", "production", "tester", "base 2 -> 1, team/faq 2 -> 1", "(undoes 3)"],
        ["3", "production", "tester", "base 1 -> 2, team/faq 1 -> 2", "(undone) May"],
    ]


def test_what_is_held_is_named_and_the_command_succeeds(cli, as_json, drafted):
    cli("promote staging production --force")
    cli("rollback production --release 3")
    write({"new.md": "x"}, "prompts")
    done = cli("import prompts --label production --force")
    assert "held       team/faq@2\n" in done.stdout and "2 held; production moved on 1 prompt" in done.stdout
    assert cli("promote staging production --force").stdout == "base  held\nteam/faq  held\n"
    assert as_json("promote staging production --force")["held"] == ["base", "team/faq"]


@pytest.mark.parametrize(
    "command",
    [
        "label set production team/faq --force",
        "label remove production team/faq",
        "promote staging production --force",
        "rollback production",
        "import prompts --label production --force",
    ],
)
def test_a_dry_run_names_the_same_moves_and_makes_none(cli, as_json, drafted, command):
    def moves(output):
        return [line for line in output.stdout.splitlines() if " -> " in line]

    planned = moves(cli(f"{command} --dry-run"))
    assert len(as_json("releases")) == 2
    assert moves(cli(command)) == planned != []


def test_the_lock_file_follows_a_label_through_the_gate(cli, drafted):
    cli("lock add team/faq@production")
    cli("label set production team/faq --force")
    assert "has moved" in cli("lock check", 1).stdout
    cli("lock update", 1)
    assert cli("lock update --force").stdout == "team/faq  1 -> 2\n"
    assert "def team_faq(" in cli("lock types -o -").stdout
    assert cli("lock remove team/faq").stdout == "team/faq  2 -> none\n"


def test_purge_asks_first(cli, drafted):
    cli("label remove staging team/faq")
    cli("purge team/faq@2", 1, input="n\n")
    unanswered = subprocess.run([*CLI, "purge", "team/faq@2"], input="", capture_output=True, text=True)
    assert unanswered.returncode == 1 and "--yes" in unanswered.stderr
    assert cli("purge team/faq@2", input="y\n").stdout.endswith("team/faq  purged version 2\n")


def test_undoing_a_first_release_says_that_the_ref_stops_working(cli, imported):
    for options in ("--dry-run", ""):
        assert "Getting team/faq@production fails" in cli(f"rollback production {options}").stderr


def test_an_import_that_proposes_counts_what_it_proposed(cli, imported):
    assert cli("import prompts --label staging --propose").stdout.endswith("; 2 prompts proposed for staging\n")


def test_exporting_a_label_over_newer_files_says_why_not_and_what_works(cli, drafted):
    refusal = cli("export prompts base --label production", 1).stderr
    assert "newer than what is exported" in refusal and "another folder" in refusal
    assert "Name the prompts" not in refusal
    assert "prompeter export released --label production" in cli("export --help").stdout
    assert "2 written" in cli("export released --label production").stdout
