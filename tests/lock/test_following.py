"""A lock file follows renames and whole-release rollbacks."""

from types import SimpleNamespace

import pytest

from prompeter import LockFile, NotFoundError, Prompt, load_lock
from prompeter.names import parse_ref
from prompeter.prompt.prompt import unwrap
from tests.helpers import draft, plain, python


class FakeRegistry:
    """One prompt, which every name that it has had leads to."""

    def __init__(self, *templates):
        self.names, self.templates, self.events = ["old"], templates, []

    def move(self, action, version):
        previous = self.events[-1].version if self.events else None
        self.events.append(SimpleNamespace(action=action, label="production", version=version, previous=previous))

    def history(self, name):
        if name not in self.names:
            raise NotFoundError(f"there is no prompt {name!r}.")
        return self.events

    def cases(self, name):
        return []

    def resolve(self, refs):
        return [self._find(parse_ref(ref)) for ref in refs]

    def _find(self, ref):
        version = ref.version or self.events[-1].version
        if ref.name not in self.names or not version:
            return NotFoundError(f"{ref} means nothing.")
        return Prompt(unwrap(draft(self.templates[version - 1])).stored_as(self.names[-1], version, {}))


@pytest.fixture
def fake():
    registry = FakeRegistry(plain("One"), plain("Two"), plain("{{ x }}"))
    registry.move("set", 1)
    LockFile().add(registry, "old@production")
    return registry


def test_a_renamed_prompt_stays_under_its_old_name(fake):
    lock = LockFile()
    fake.names.append("new")
    assert (lock.check(fake), lock.update(fake)) == ([], [])
    fake.move("set", 2)
    assert list(map(str, lock.check(fake))) == ["old@1: production has moved to version 2."]
    assert lock.update(fake) == [("old", 1, 2)]
    assert (list(load_lock()), load_lock()["old"].render(), lock.check(fake)) == (["old"], "Two", [])
    lock.write_types("locked.py")
    assert python("import locked; print(locked.old())") == "Two\n"


def test_a_renamed_prompt_follows_a_rollback_and_is_restored_under_its_old_name(fake):
    lock = LockFile()
    fake.names.append("new")
    fake.move("set", 3)
    lock.update(fake, force=True)
    lock.path.write_text(lock.path.read_text().replace("{{ x }}", "edited"))
    fake.move("rollback", 1)
    assert (lock.update(fake), list(load_lock())) == ([("old", 3, 1)], ["old"])


def test_a_name_that_a_rollback_took_out_of_service_is_unlocked_with_a_warning(fake, caplog):
    fake.move("rollback", None)
    with pytest.raises(NotFoundError):
        LockFile().add(fake, "old@production")
    assert len(LockFile().check(fake)) == 1
    assert (LockFile().update(fake), list(load_lock())) == ([("old", 1, None)], [])
    assert "old has lost the label production" in caplog.text


@pytest.mark.parametrize("change", [lambda fake: fake.move("remove", None), lambda fake: fake.names.clear()])
def test_a_label_that_is_gone_in_any_other_way_stops_the_update(fake, change):
    change(fake)
    with pytest.raises(NotFoundError, match="means nothing"):
        LockFile().update(fake)
    assert list(load_lock()) == ["old"]
