"""A team at work, against a plain model: two checkouts, edits, promotions, undos and renames.

There are three prompts, and `child` includes `base`. Every new text is unique, so a render shows whose it is.
Beside agreeing with the model, each import and promotion is held to the two promises themselves.
"""

import re
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from prompeter import ConflictError, Registry
from tests.helpers import STRESS, empty_all_tables, text, write

PROMPTS = ("base", "child", "other")
NAMES = st.sampled_from(PROMPTS)
LABELS = st.sampled_from(["production", "staging"])
CHECKOUTS = st.sampled_from(["ann", "bob"])
PICKS = st.integers(0, 9)
INCLUDE = "{% include 'base' %}"


@dataclass(frozen=True)
class Version:
    word: str
    base: str | None = None
    """The word of the base that the child includes."""
    base_number: int = field(default=1, compare=False)

    def words(self):
        return {self.word, self.base} - {None}


@dataclass
class Move:
    version: int
    release: int
    undone: bool = False


@dataclass
class Name:
    versions: list
    imported: int = 1
    moves: dict = field(default_factory=lambda: {"production": [], "staging": []})
    based_on: int = 0
    """The highest that an imported file has stated."""
    returned_to: set = field(default_factory=set)
    """The words that rollbacks have returned a label to since the last new text."""
    log: list = field(default_factory=list)
    """For each move of any label: the version that it rolled back, if any, and the one that it went to."""

    def restored(self):
        """Return the latest version, or what rollbacks have returned to from its text."""
        number = latest = len(self.versions)
        for bad, new in self.log:
            if bad and self.at(bad).word == self.at(number).word != self.at(new).word:
                number = new
            elif self.at(new).word == self.at(latest).word:
                number = latest
        return number

    def at(self, number):
        return self.versions[number - 1]

    def stack(self, label):
        return [move for move in self.moves[label] if not move.undone]

    def label(self, label):
        return self.stack(label)[-1].version if self.stack(label) else None

    def moved_in(self, label):
        return self.stack(label)[-1].release if self.stack(label) else 0

    def served(self, label):
        return self.at(self.label(label)).words() if self.label(label) else set()

    def edited_after(self, number):
        return any(version.word != self.at(number).word for version in self.versions[number:])

    def add(self, version):
        if version.word != self.versions[-1].word:
            self.returned_to = set()
        self.versions.append(version)
        return len(self.versions)

    def number_of(self, version):
        return max((n for n, each in enumerate(self.versions, 1) if each == version), default=None)


def source(name, word):
    return word + INCLUDE * (name == "child")


class Team(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.db, self.registry, self.words = db, Registry(db), (f"<{n}>" for n in count())
        first = {name: next(self.words) for name in PROMPTS}
        self.names = {
            name: Name([Version(first[name], first["base"] if name == "child" else None)]) for name in PROMPTS
        }
        self.files = {checkout: {name: (word, None) for name, word in first.items()} for checkout in ("ann", "bob")}
        self.spellings = {name: [name] for name in PROMPTS}
        self.held = {"production": set(), "staging": set()}
        self.releases = []
        self.registry.import_files(self.written("ann"))

    def teardown(self):
        self.registry.close()
        empty_all_tables(self.db)

    def written(self, checkout):
        shutil.rmtree(checkout, ignore_errors=True)
        files = self.files[checkout].items()
        return write(
            {f"{n}.j2": f"---\nbased_on: {on}\n---\n" * bool(on) + source(n, w) for n, (w, on) in files}, checkout
        )

    def spelt(self, name, pick=-1):
        return self.spellings[name][pick % len(self.spellings[name])]

    def rendered(self, label):
        found = self.registry.resolve(f"{name}@{label}" for name in PROMPTS)
        return {
            n: set(re.findall(r"<\d+>", p.render())) for n, p in zip(PROMPTS, found, strict=True) if hasattr(p, "ref")
        }

    def release(self, label, targets):
        if moves := {name: number for name, number in targets.items() if self.names[name].label(label) != number}:
            self.releases.append(label)
            for name, number in moves.items():
                self.names[name].moves[label].append(Move(number, len(self.releases)))
                self.names[name].log.append((None, number))

    def is_held(self, label, name, number):
        return bool(self.names[name].at(number).words() & self.held[label] - self.names[name].served(label))

    def release_what_may_go(self, label, targets):
        """Release all but what is held, and a child that would go back to an older base without the base itself."""
        free, child = {n: v for n, v in targets.items() if not self.is_held(label, n, v)}, self.names["child"]
        if "child" in free and child.label(label):
            old, new = child.at(child.label(label)), child.at(free["child"])
            base = self.names["base"]
            goes_back = free.get("base") == new.base_number < (base.label(label) or 0)
            goes_back = goes_back and new.base not in base.served(label)
            if new.base_number < old.base_number and new.base != old.base and not goes_back:
                del free["child"]
        self.release(label, free)

    def brings_back_nothing(self, label, before):
        for name, words in self.rendered(label).items():
            assert not (words - before.get(name, set())) & self.held[label], "a rolled-back text is live again"

    @rule(checkout=CHECKOUTS, name=NAMES, old=st.none() | PICKS, settle=st.sampled_from([False] * 4 + [True]))
    def change_a_file(self, checkout, name, old, settle):
        versions = self.names[name].versions
        word = next(self.words) if old is None else versions[old % len(versions)].word
        self.files[checkout][name] = word, len(versions) if settle else self.files[checkout][name][1]

    @rule(checkout=CHECKOUTS)
    def pull(self, checkout):
        self.files[checkout] = dict(self.files["ann" if checkout == "bob" else "bob"])

    def behind_at(self, name, word, based_on):
        known = self.names[name]
        copies = [known.imported, *([based_on] if based_on and based_on > known.imported else [])]
        behind = [n for n in copies if known.at(n).word == word and known.edited_after(n)]
        return max(behind) if behind and based_on != len(known.versions) else None

    def status(self, name, word, based_on):
        known = self.names[name]
        if word == known.versions[-1].word:
            return "same"
        if based_on == len(known.versions):
            return "changed"
        if self.behind_at(name, word, based_on):
            return "behind"
        is_edited = known.edited_after(known.imported)
        if any(version.word == word for version in known.versions):
            return "changed" if word in known.returned_to and not is_edited else "conflict"
        if based_on and based_on < known.based_on and known.edited_after(based_on):
            return "conflict"
        return "conflict" if is_edited and (not based_on or known.edited_after(based_on)) else "changed"

    @rule(checkout=CHECKOUTS, label=st.none() | LABELS, overwrite=st.sampled_from([False] * 7 + [True]))
    def import_files(self, checkout, label, overwrite):
        files = self.files[checkout]
        statuses = {name: "changed" if overwrite else self.status(name, *file) for name, file in files.items()}
        if "conflict" in statuses.values():
            with pytest.raises(ConflictError) as caught:
                self.registry.import_files(self.written(checkout), label=label)
            refused = {conflict["name"] for conflict in caught.value.details["conflicts"]}
            assert refused == {self.spelt(name) for name, status in statuses.items() if status == "conflict"}
            return
        edits = {n: known.versions[-1].word for n, known in self.names.items() if known.edited_after(known.imported)}
        before = self.rendered(label or "production")
        report = self.registry.import_files(self.written(checkout), label=label, overwrite=overwrite)
        for name, word in edits.items():
            if not overwrite and files[name][1] is None:
                assert self.registry.get(name).render().startswith(word), "an edit is lost"
                assert not label or word not in before.get(name, ()) or word in self.rendered(label)[name]
        self.brings_back_nothing(label or "production", before)
        assert sorted(report.behind) == sorted(
            self.spelt(name) for name, status in statuses.items() if status == "behind"
        )
        targets = {}
        for name in PROMPTS:
            targets[name] = self.import_one(name, statuses[name], *files[name], targets.get("base"), label)
            if label:
                targets[name] = max(targets[name], self.names[name].label(label) or 0)
        if label:
            self.release_what_may_go(label, targets)

    def import_one(self, name, status, word, based_on, base, label):
        known, bases = self.names[name], self.names["base"]
        version = Version(word, bases.at(base).word, base) if name == "child" else Version(word)
        if status == "behind":
            return known.number_of(version) or self.behind_at(name, word, based_on)
        number = known.number_of(version)
        is_on_older_base = status == "same" and name == "child" and base != len(bases.versions)
        if status == "same" and not number and not label and base < known.versions[-1].base_number:
            number = len(known.versions)
        if number != len(known.versions) and not (number and is_on_older_base):
            number = known.add(version)
        if based_on and based_on <= len(known.versions):
            known.based_on = max(known.based_on, based_on)
        known.imported = len(known.versions)
        return number

    @rule(checkout=CHECKOUTS)
    def export(self, checkout):
        files = self.files[checkout]
        differing = [name for name, (word, _) in files.items() if word != self.names[name].versions[-1].word]
        if not all(self.behind_at(name, *files[name]) for name in differing):
            pytest.raises(ConflictError, self.registry.export, self.written(checkout))
            return
        numbers = {name: max(self.names[name].restored(), self.behind_at(name, *files[name])) for name in differing}
        renewed = {name: n for name, n in numbers.items() if self.names[name].at(n).word != files[name][0]}
        assert len(self.registry.export(self.written(checkout)).written) == len(renewed)
        for name, number in renewed.items():
            files[name] = (word := self.names[name].at(number).word), number
            assert Path(checkout, f"{name}.j2").read_text() == f"---\nbased_on: {number}\n---\n{source(name, word)}"

    def on_latest_base(self, word):
        return Version(word, self.names["base"].versions[-1].word, len(self.names["base"].versions))

    @rule(name=NAMES, pick=PICKS)
    def edit(self, name, pick):
        word = next(self.words)
        self.registry.publish(self.spelt(name, pick), text(source(name, word)))
        self.names[name].add(self.on_latest_base(word) if name == "child" else Version(word))

    @rule()
    def relink(self):
        child = self.names["child"]
        if (version := self.on_latest_base(child.versions[-1].word)) != child.versions[-1]:
            child.add(version)
        self.registry.relink("base")

    @rule(name=NAMES, label=LABELS, pick=st.just(-1) | PICKS)
    def set_label(self, name, label, pick):
        number = pick % len(self.names[name].versions) + 1
        self.registry.set_label(label, f"{self.spelt(name, pick)}@{number}")
        self.held[label] -= {self.names[name].at(number).word}
        self.release(label, {name: number})

    @rule()
    def promote(self):
        staged = {name: known.label("staging") for name, known in self.names.items() if known.label("staging")}
        if staged:
            before = self.rendered("production")
            self.registry.promote("staging", "production")
            self.brings_back_nothing("production", before)
            served = self.rendered("production")
            for word in before.get("base", set()) & served.get("base", set()) & before.get("child", set()):
                older = {
                    version.word for version in self.names["base"].versions[: self.names["base"].label("production")]
                }
                assert not served["child"] & older - {word} - self.newer_bases(), "a base's hotfix is lost in its child"
            newer = [n for n, known in self.names.items() if known.moved_in("staging") > known.moved_in("production")]
            self.release_what_may_go("production", {name: n for name, n in staged.items() if name in newer})

    def newer_bases(self):
        return {version.word for version in self.names["base"].versions[self.names["base"].label("production") :]}

    def way_back(self, name, label):
        """Return how many moves to take off a name's stack to reach another version, or None."""
        stack = self.names[name].stack(label)[::-1]
        return next((depth for depth, move in enumerate(stack) if move.version != stack[0].version), None)

    def take_back(self, label, depths):
        self.releases.append(label)
        restored, withdrawn = set(), set()
        for name, depth in depths.items():
            known = self.names[name]
            old = known.at(bad := known.label(label))
            for move in known.stack(label)[-depth:]:
                move.undone = True
            new = known.at(known.label(label)) if known.label(label) else None
            known.log += [(bad, known.label(label))] if new else []
            restored |= {new.word} if new else set()
            withdrawn |= old.words() - new.words() if new else {old.word}
            known.returned_to |= {new.word} if new else set()
        self.held[label] = self.held[label] - restored | withdrawn

    @rule(label=LABELS)
    def undo(self, label):
        tops = {name: known.stack(label)[-1].release for name, known in self.names.items() if known.stack(label)}
        if tops:
            self.registry.rollback(label)
            self.take_back(label, {name: 1 for name, release in tops.items() if release == max(tops.values())})

    @rule(name=NAMES, label=LABELS, pick=PICKS)
    def roll_back_by_name(self, name, label, pick):
        if not self.way_back(name, label):
            return
        self.registry.rollback(label, self.spelt(name, pick))
        known, child = self.names[name], self.names["child"]
        (earlier, top), depths = known.stack(label)[-2:], {name: 1}
        if name == "base" and self.way_back("child", label) and child.stack(label)[-1].release == top.release:
            bad = {known.at(top.version).word} - {known.at(earlier.version).word}
            depths |= {"child": 1} if child.at(child.label(label)).base in bad else {}
        self.take_back(label, depths)

    @rule(name=NAMES, back=st.booleans())
    def rename(self, name, back):
        spellings = self.spellings[name]
        spellings.append(name if back else f"moved/{name}{len(spellings)}")
        self.registry.rename(spellings[0], spellings[-1])

    @invariant()
    def agrees_with_the_model(self):
        records = self.registry.search(all_versions=True)
        for name, known in self.names.items():
            own = [record for record in records if record.name == self.spelt(name)]
            found = self.registry.resolve(f"{name}@{record.version}" for record in own)
            assert [prompt.render() for prompt in found] == [each.word + (each.base or "") for each in known.versions]
            labels = {label: known.label(label) for label in known.moves if known.label(label)}
            assert own[0].label_versions == labels
            assert {label: self.registry.get(f"{name}@{label}").version for label in labels} == labels
        assert [release.label for release in self.registry.releases()] == self.releases[::-1]


def test_a_team_loses_no_edit_and_brings_back_no_rolled_back_text(db):
    chosen = settings(max_examples=200 if STRESS else 20, stateful_step_count=80 if STRESS else 50)
    run_state_machine_as_test(lambda: Team(db), settings=chosen)
