"""The registry against a plain model of it."""

import io
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from prompeter import BreakingChangeError, ConflictError, NotFoundError, Registry
from tests.helpers import STRESS, empty_all_tables, plain, text

NAMES = st.sampled_from(["a", "b", "child"])
LABELS = st.sampled_from(["production", "staging"])
PICKS = st.integers(0, 5)


@dataclass(frozen=True)
class Version:
    rendered: str
    keyword: str
    needs_x: bool
    content: tuple
    base: int | None = None
    """The version of `a` that the child includes."""


@dataclass
class Name:
    versions: dict = field(default_factory=dict)
    last: int = 0
    archived: bool = False
    releases: dict = field(default_factory=dict)
    """Per label: a stack of versions, with None where it was removed."""
    served: dict = field(default_factory=dict)
    """Per label: each version that it has been on, in order. The gate compares with the last that still exists."""

    def labels(self):
        return {label: stack[-1] for label, stack in self.releases.items() if stack[-1]}


class Machine(RuleBasedStateMachine):
    def __init__(self, db):
        super().__init__()
        self.db, self.registry, self.names = db, Registry(db), {}
        self.registry.upgrade()

    def teardown(self):
        self.registry.close()
        empty_all_tables(self.db)

    def pick(self, name, pick):
        numbers = sorted(self.names.get(name, Name()).versions)
        return numbers[pick % len(numbers)] if numbers else None

    @rule(name=NAMES, word=st.sampled_from(["one", "two", "{{x}}"]), keyword=st.sampled_from(["k", "l"]))
    def publish(self, name, word, keyword):
        template = plain(word, keywords=[keyword])
        new = Version(word.replace("{{x}}", "X"), keyword, word == "{{x}}", (word, keyword))
        if name == "child" and (number := self.pick("a", -1)):
            base, template = self.names["a"].versions[number], text("<{% include 'a' %}>", keywords=[keyword])
            new = Version(f"<{base.rendered}>", keyword, base.needs_x, (keyword, base.content), number)
        known = self.names.setdefault(name, Name())
        latest = self.pick(name, -1)
        if latest and known.versions[latest].content == new.content:
            assert self.registry.publish(name, template).version == latest
        elif known.archived:
            pytest.raises(ConflictError, self.registry.publish, name, template)
        else:
            known.last += 1
            known.versions[known.last] = new
            assert self.registry.publish(name.upper() if latest else name, template).version == known.last

    @rule(name=NAMES, pick=PICKS, label=LABELS, force=st.booleans())
    def set_label(self, name, pick, label, force):
        def move():
            return self.registry.set_label(label, f"{name}@{number or 1}", force=force)

        if not (number := self.pick(name, pick)):
            pytest.raises(NotFoundError, move)
            return
        known = self.names[name]
        current = known.labels().get(label)
        last = [known.versions[each] for each in known.served.get(label, ()) if each in known.versions]
        if current == number:
            assert move() == []
        elif known.archived:
            pytest.raises(ConflictError, move)
        elif last and known.versions[number].needs_x != last[-1].needs_x and not force:
            pytest.raises(BreakingChangeError, move)
        else:
            move()
            known.releases.setdefault(label, []).append(number)
            known.served.setdefault(label, []).append(number)

    @rule(name=NAMES, label=LABELS)
    def remove_label(self, name, label):
        if label in self.names.get(name, Name()).labels():
            self.registry.remove_label(label, name)
            self.names[name].releases[label].append(None)
        else:
            pytest.raises(NotFoundError, self.registry.remove_label, label, name)

    @rule(name=NAMES, label=LABELS)
    def rollback(self, name, label):
        known = self.names.get(name, Name())
        stack = known.releases.get(label, [])
        earlier = [at for at, number in enumerate(stack) if number in known.versions and number != stack[-1]]
        if earlier:
            del stack[earlier[-1] + 1 :]
            assert self.registry.rollback(label, name)[0].version == stack[-1]
            known.served[label].append(stack[-1])
        else:
            pytest.raises(ConflictError if stack else NotFoundError, self.registry.rollback, label, name)

    @rule(name=NAMES, archived=st.booleans())
    def archive(self, name, archived):
        if name in self.names:
            (self.registry.archive if archived else self.registry.restore)(name)
            self.names[name].archived = archived

    @rule(name=NAMES, pick=PICKS)
    def purge(self, name, pick):
        if not (number := self.pick(name, pick)):
            return
        children = self.names.get("child", Name()).versions.values() if name == "a" else ()
        if number in (*self.names[name].labels().values(), *(child.base for child in children)):
            pytest.raises(ConflictError, self.registry.purge, f"{name}@{number}")
        else:
            self.registry.purge(f"{name}@{number}")
            del self.names[name].versions[number]
            pytest.raises(NotFoundError, self.registry.get, f"{name}@{number}")

    @rule()
    def dump_and_load(self):
        self.registry.dump(dump := io.StringIO())
        with Registry(":memory:") as copy:
            copy.load(io.StringIO(dump.getvalue()))
            self.compare(copy)
        assert self.registry.verify().ok

    @invariant()
    def agrees_with_the_model(self):
        self.compare(self.registry)

    def compare(self, registry):
        listed, labels = [], []
        for name, known in sorted(self.names.items()):
            for number, version in known.versions.items():
                assert registry.get(f"{name}@{number}").render(x="X") == version.rendered
            for label, number in sorted(known.labels().items()):
                labels.append((name, label, number))
                assert registry.get(f"{name}@{label}").version == number
            if (latest := self.pick(name, -1)) and not known.archived and known.versions[latest].keyword == "k":
                listed.append((name, latest))
        assert [record[:2] for record in registry.search(["k"])] == listed
        assert registry.labels() == labels


def test_the_registry_behaves_as_its_model(db):
    chosen = settings(max_examples=150 if STRESS else 15, stateful_step_count=60 if STRESS else 40)
    run_state_machine_as_test(lambda: Machine(db), settings=chosen)
