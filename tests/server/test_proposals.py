import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from prompeter import AccessError, BreakingChangeError, ConflictError, NotFoundError, PrompeterError, Registry
from tests.helpers import text, write


@pytest.fixture
def people(team):
    team.direct.admin.protect("production", 2)
    return team.registry("editor"), team.registry("ann", "releaser"), team.registry("bob", "releaser")


def code_of(action, *arguments):
    return pytest.raises(PrompeterError, action, *arguments).value.code


def test_the_last_approval_makes_the_release_of_exactly_what_was_proposed(people):
    editor, ann, bob = people
    proposal = editor.propose("production", "faq@staging", message="Shorter")
    assert proposal.moves == [("faq", 2, editor.get("faq@2").digest, 1, [])]
    assert editor.propose("production", "faq@2").number == proposal.number == 1
    editor.set_label("staging", editor.publish("faq", text("Three {{ q }}")).ref)
    assert [ann.approve(1).approvals, ann.approve(1).approvals] == [["ann"], ["ann"]]
    assert editor.get("faq@production").version == 1
    done = bob.approve(1)
    (release,) = bob.releases("production", limit=1)
    assert (done.status, done.release, bob.get("faq@production").version) == ("released", release.number, 2)
    assert (release.author, release.message) == ("bob", "Shorter (proposal 1 by editor, approved by ann, bob)")
    assert (editor.proposals(), editor.proposals(closed=True)) == ([], [done])
    assert code_of(ann.approve, 1) == code_of(ann.reject, 1) == "proposal_closed"
    assert code_of(editor.propose, "production", "faq@2") == "nothing_to_propose"
    pytest.raises(NotFoundError, ann.approve, 2**40)
    assert len(ann.rollback("production")) == 1


def test_neither_the_proposer_nor_an_author_approves(people):
    editor, ann, bob = people
    bob.publish("rules", text("Be kind."))
    assert code_of(ann.approve, ann.propose("production", "faq@2").number) == "own_proposal"
    for version in (bob.publish("faq", text("{{ q }}!")), editor.publish("faq", text("{% include 'rules' %}{{ q }}"))):
        number = editor.propose("production", version.ref).number
        assert (code_of(bob.approve, number), ann.approve(number).approvals) == ("own_proposal", ["ann"])


def test_a_relink_or_a_description_does_not_hide_who_wrote_a_text(people):
    editor, ann, _ = people
    editor.publish("base", text("1"))
    ann.publish("child", text("{% include 'base' %} mine"))
    editor.publish("base", text("2"))
    editor.relink("base")
    editor.publish("child", text("{% include 'base' %} mine", description="Theirs"))
    assert code_of(ann.approve, editor.propose("production", "child").number) == "own_proposal"


def test_a_rejection_has_a_reason_and_shows_when_the_version_is_proposed_again(people):
    editor, ann, _ = people
    editor.reject(editor.propose("production", "faq@2").number)
    assert editor.propose("production", "faq@2").rejected_before == []
    ann.reject(2, message="Too curt")
    assert (editor.proposal(2).reason, editor.propose("production", "faq@2").rejected_before) == ("Too curt", [2])


def test_a_purge_erases_the_message_of_a_proposals_release(people, team):
    editor, ann, bob = people
    editor.import_files(
        write({"faq.j2": "3{{ q }}"}, "p"), label="production", propose=True, overwrite=True, message="sk-1"
    )
    assert ann.approve(1) and bob.approve(1).release and ann.rollback("production")
    team.direct.purge("faq@3")
    team.direct.dump(dump := io.StringIO())
    assert "sk-1" not in dump.getvalue()


@pytest.mark.parametrize("overtaking", ["release", "there and back", "purge"])
def test_a_proposal_goes_stale(people, team, overtaking):
    editor, ann, bob = people
    editor.propose("production", editor.publish("faq", text("Three {{ q }}")).ref)
    ann.approve(1)
    if overtaking == "purge":
        team.direct.purge("faq@3")
    else:
        other = editor.propose("production", "faq@2").number
        assert ann.approve(other).status == "open" and bob.approve(other).status == "released"
    if overtaking == "there and back":
        ann.rollback("production")
    assert (editor.proposal(1).status, code_of(bob.approve, 1)) == ("stale", "proposal_stale")
    assert editor.reject(1).rejected_by == "editor"


def test_the_gate_runs_when_proposing_and_again_at_the_last_approval(people):
    editor, ann, bob = people
    editor.set_cases("faq", [{"name": "a", "inputs": {"q": "?"}}])
    proposal = editor.propose("production", "faq@2")
    assert [(event.author, event.subject) for event in proposal.case_changes] == [("editor", "added 'a'")]
    ann.approve(1)
    editor.set_cases("faq", [{"name": "a", "inputs": {"q": "?"}, "prompt": {"contains": "One"}}])
    pytest.raises(BreakingChangeError, bob.approve, 1)
    assert (len(bob.proposal(1).case_changes), bob.proposal(1).approvals) == (2, ["ann"])
    pytest.raises(BreakingChangeError, editor.propose, "production", "faq@2")
    forced = editor.propose("production", "faq@2", force=True)
    assert (forced.number, forced.approvals, len(forced.moves[0].breaking)) == (2, [], 1)
    assert ann.approve(2) and bob.approve(2).status == "released" and bob.history("faq")[-1].forced


def test_an_approval_counts_only_while_its_giver_is_a_releaser(people, team):
    editor, ann, bob = people
    ann.approve(editor.propose("production", "faq@2").number)
    team.direct.admin.disable("ann")
    assert (bob.approve(1).status, bob.proposal(1).approvals) == ("open", ["bob"])
    assert code_of(team.registry("other", "editor").reject, 1) == "role_too_low"


def test_approvals_at_the_same_moment_make_one_release(people, team):
    editor, ann, bob = people
    editor.propose("production", "faq@2")
    releasers = [ann, bob, team.registry("cat", "releaser"), team.registry("dan", "releaser")]

    def approve(registry):
        try:
            return registry.approve(1).status
        except ConflictError as error:
            return error.code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(approve, releasers)) == ["open", "proposal_closed", "proposal_closed", "released"]
    assert len(editor.releases("production")) == 2


def test_a_removal_a_rename_and_a_dump(people, team, new_db):
    editor, ann, bob = people
    number = editor.remove_label("production", "faq", propose=True).proposal.number
    ann.rename("faq", "help")
    ann.approve(number)
    team.direct.dump(dump := io.StringIO())
    assert team.token("ann") not in dump.getvalue()
    with Registry(new_db()) as copy:
        copy.load(io.StringIO(dump.getvalue()))
        assert (copy.proposals(), copy.admin.users()) == (ann.proposals(), team.direct.admin.users())
        pytest.raises(AccessError, copy.set_label, "production", "help@2")
    assert bob.approve(number).moves[0].name == "help"
    pytest.raises(NotFoundError, bob.get, "help@production")


def test_the_commands_propose_review_and_approve(team, cli):
    def run(user, command, exit_code=0):
        token = team.token(user, "releaser" if user == "ann" else "editor")
        return cli(f"--db {team.url} {command}", exit_code, env={"PROMPETER_TOKEN": token})

    team.direct.admin.protect("production", 1)
    write({"faq.j2": "Three {{ q }}", "new.md": "x"}, "prompts")
    assert "Dry run: nothing was proposed." in run("ci", "promote staging production --propose --dry-run").stdout
    imported = run("ci", "import prompts --label production --propose --overwrite -m May").stdout
    assert "faq  production: 1 -> 3 (proposed)\nnew  production: none -> 1 (proposed)\nProposal 1 waits" in imported
    assert json.loads(run("ci", "import prompts --label production --propose --json").stdout)["proposal"]["number"] == 1
    assert "Proposal 2 waits for 1 approval." in run("ci", "label set production faq@2 --propose").stdout
    assert (
        run("ann", "proposal list").stdout.splitlines()[1]
        == "1\tproduction\topen 0/1\tci\tfaq 1 -> 3, new none -> 1\tMay"
    )
    assert "-One {{ q }}\n+Three {{ q }}" in run("ann", "proposal show 1").stdout
    assert "Release 3." in run("ann", "proposal approve 1").stderr
    assert "stale" in run("ann", "proposal approve 2", 1).stderr
    assert run("ann", "proposal reject 2").stdout == "Proposal 2 is rejected.\n"
    assert "Name one with --label." in run("ci", "import prompts --propose", 1).stderr


def test_a_proposal_does_not_undo_a_rollback_that_came_after_it(team):
    direct, ann = team.direct, team.registry("ann", "releaser")
    for words in ("Be kind.", "Be rude."):
        direct.publish_many({"rules": text(words), **dict.fromkeys("ab", text("{% include 'rules' %}"))})
    direct.set_label("production", "a@1", "b@1")
    early = direct.propose("production", "a@2").number
    direct.set_label("production", "b@2")
    direct.rollback("production")
    assert code_of(ann.approve, early) == "version_held"
    assert direct.get("a@production").render() == "Be kind."
    ann.reject(early)
    assert ann.approve(direct.propose("production", "a@2").number).status == "released"
