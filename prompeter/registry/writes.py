"""The methods of a registry that change it. Each checks its arguments, and hands one change to `_write`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from prompeter.errors import ConflictError, DatabaseError, InvalidArgumentError, brief
from prompeter.names import Ref, fold, label_key, name_key, parse_ref
from prompeter.prompt.prompt import Prompt
from prompeter.registry import changes
from prompeter.registry.arguments import at_least_one, attribution, parse_name, parse_names, parse_tag, promotion
from prompeter.registry.changes import Change, LabelDiffs, Outcome, ReleaseReport
from prompeter.registry.reads import ReadingRegistry
from prompeter.storage.query import checked_count

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

    from prompeter.registry.admin import Admin
    from prompeter.review.diff import Diff
    from prompeter.storage.records import Event
    from prompeter.storage.team_records import Proposal, ProposedMove
    from prompeter.templates.cases import Case
    from prompeter.templates.document import TemplateLike


class WritingRegistry(ReadingRegistry):
    """All that a registry can do without touching a file. Every change is one transaction."""

    def _write(
        self, change: Change, author: str | None = None, message: str | None = None, dry_run: bool = False
    ) -> Outcome:
        started_at = self._cached.cache.clock()
        outcome = self._backend.write(change, attribution(author, message), dry_run=dry_run)
        if not dry_run:
            self._cached.wrote(outcome, started_at)
        return outcome

    def publish(
        self,
        name: str,
        template: TemplateLike,
        *,
        message: str | None = None,
        author: str | None = None,
        expect_version: int | None = None,
    ) -> Prompt:
        """Validate and store a template, unless the latest version already holds it.

        With `expect_version`, a new version is refused with ConflictError unless it follows that one; 0 means none.
        """
        if expect_version is not None and type(expect_version) is not int:
            raise InvalidArgumentError(f"expect_version must be a whole number, not {brief(expect_version)}.")
        return self._publish([(name, template)], author, message, expect_version)[0]

    def publish_many(
        self, templates: Mapping[str, TemplateLike], *, message: str | None = None, author: str | None = None
    ) -> list[Prompt]:
        """Publish all or nothing. The templates may build on each other."""
        return self._publish(templates.items(), author, message, None) if templates else []

    def _publish(
        self,
        templates: Collection[tuple[str, TemplateLike]],
        author: str | None,
        message: str | None,
        expected: int | None,
    ) -> list[Prompt]:
        from prompeter.prompt.linking import link_templates

        drafts = link_templates(templates, self._fetch, self._options)
        published = self._write(changes.Publish(drafts, expected), author, message).versions
        return [Prompt(published[fold(name)]) for name, _ in templates]

    def relink(
        self, name: str, *, message: str | None = None, author: str | None = None, dry_run: bool = False
    ) -> list[Prompt]:
        """Publish the dependents of a base again on its latest version, and return the new versions. No label moves."""
        return list(map(Prompt, self._write(changes.Relink(parse_name(name)), author, message, dry_run).published))

    def set_label(
        self,
        label: str,
        *refs: str,
        message: str | None = None,
        force: bool = False,
        author: str | None = None,
        dry_run: bool = False,
        propose: bool = False,
    ) -> ReleaseReport:
        """Move a label, or raise BreakingChangeError if that could break a caller. It lifts holds on the versions."""
        change = changes.SetLabel(label_key(label), at_least_one(list(map(parse_ref, refs))), force, propose)
        return ReleaseReport(self._write(change, author, message, dry_run))

    def remove_label(
        self,
        label: str,
        *names: str,
        message: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
        propose: bool = False,
    ) -> ReleaseReport:
        change = changes.RemoveLabel(label_key(label), at_least_one(parse_names(names)), propose)
        return ReleaseReport(self._write(change, author, message, dry_run))

    def promote(
        self,
        source: str,
        target: str,
        *names: str,
        force: bool = False,
        message: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
        propose: bool = False,
    ) -> ReleaseReport:
        """Move `target` to where `source` points, as one release through the gate.

        With no names, it takes all that have `source`, except those that are held or whose `target` moved later.
        """
        change = promotion(source, target, names)._replace(force=force, propose=propose)
        return ReleaseReport(self._write(change, author, message, dry_run))

    def diff_labels(self, a: str, b: str) -> LabelDiffs:
        """Return, by name, what promoting the label `b` to the label `a` would change."""
        outcome = self._write(promotion(b, a, ())._replace(force=True, compare_only=True), dry_run=True)
        # Planning has run the gate. Only refused moves need it again, since an event's reasons have no kinds.
        passed = {move.name for move in outcome.events if not move.breaking}
        return LabelDiffs(self._diffs(outcome.events, passed), outcome)

    def _diffs(self, moves: Sequence[Event | ProposedMove], passed: Collection[str] = ()) -> dict[str, Diff]:
        from prompeter.review.diff import compare
        from prompeter.review.reasons import Reason

        refs = [f"{move.name}@{number}" for move in moves for number in (move.previous, move.version) if number]
        found = {ref: each for ref, each in zip(refs, self.resolve(refs), strict=True) if isinstance(each, Prompt)}

        def diff(move: Event | ProposedMove, new: Prompt) -> Diff:
            own = compare(found.get(f"{move.name}@{move.previous}"), new, has_passed_gate=move.name in passed)
            # Only planning knows of the cases that fail, and of what Langfuse's clients need.
            others = [Reason("other", "", text) for text in move.breaking if text not in own.breaking]
            return own._replace(breaking=[*own.breaking, *others])

        return {move.name: diff(move, new) for move in moves if (new := found.get(f"{move.name}@{move.version}"))}

    def propose(
        self, label: str, *refs: str, message: str | None = None, force: bool = False, author: str | None = None
    ) -> Proposal:
        """Open a proposal to move a label to exactly these versions, or return the open one that does so."""
        report = self.set_label(label, *refs, message=message, force=force, author=author, propose=True)
        if report.proposal is None:
            raise ConflictError(f"{label_key(label)!r} is there already.", code="nothing_to_propose")
        return report.proposal

    def diff_proposal(self, number: int) -> dict[str, Diff]:
        """Return, by name, what a proposal changes."""
        return self._diffs(self.proposal(number).moves)

    def approve(self, number: int) -> Proposal:
        """Approve a proposal, as a user of a server. The last approval runs the gate again and makes the release."""
        return self._decide(changes.Approve(self.proposal(number).number), None, None)

    def reject(self, number: int, *, message: str | None = None, author: str | None = None) -> Proposal:
        return self._decide(changes.Reject(self.proposal(number).number), author, message)

    def _decide(self, change: changes.Approve | changes.Reject, author: str | None, message: str | None) -> Proposal:
        decided = self._write(change, author, message).proposal
        assert decided is not None
        return decided

    @property
    def admin(self) -> Admin:
        """Manages users, tokens, protected labels and webhooks."""
        return self._backend.admin(attribution(None, None).author)

    def rollback(
        self,
        label: str,
        *names: str,
        release: int | None = None,
        message: str | None = None,
        author: str | None = None,
        dry_run: bool = False,
    ) -> ReleaseReport:
        """Undo a release, by default the newest that is not yet undone; or return some names to their previous one.

        The gate never blocks it. What it takes out of service is held until it is released by name.
        """
        if release is not None and not checked_count("release", release):
            raise InvalidArgumentError("releases are numbered from 1.")
        change = changes.Rollback(label_key(label), parse_names(names), release)
        report = ReleaseReport(self._write(change, author, message, dry_run))
        report.notes += (
            f"{move.name} loses the label, which it did not have before that release. "
            f"Getting {move.name}@{move.label} fails until the label is set again."
            for move in report
            if move.version is None
        )
        return report

    def rename(self, old: str, new: str, *, message: str | None = None, author: str | None = None) -> list[Event]:
        """Give a prompt another name. The old one stays reserved, and leads to the new one."""
        name_key(new)
        return self._write(changes.Rename(parse_name(old), new), author, message).events

    def tag(self, word: str, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        """Give names a keyword that is part of no version. A search for it finds all their versions."""
        change = changes.Tag(parse_tag(word), at_least_one(parse_names(names)), present=True)
        return self._write(change, author, message).events

    def untag(self, word: str, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        change = changes.Tag(parse_tag(word), at_least_one(parse_names(names)), present=False)
        return self._write(change, author, message).events

    def set_cases(
        self,
        name: str,
        cases: Iterable[Case | Mapping[str, Any]],
        *,
        message: str | None = None,
        author: str | None = None,
    ) -> list[Event]:
        """Replace the cases of a name. This makes no version, and a later import of older files does not undo it."""
        from prompeter.templates.cases import validate_cases

        change = changes.SetCases(parse_name(name), [case.data() for case in validate_cases(cases)])
        return self._write(change, author, message).events

    def archive(self, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        """Hide names from lists. Their refs keep working; they take no new version or release."""
        return self._write(changes.Archive(at_least_one(parse_names(names)), True), author, message).events

    def restore(self, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        return self._write(changes.Archive(at_least_one(parse_names(names)), False), author, message).events

    def purge(
        self,
        ref: str,
        *,
        message: str | None = None,
        author: str | None = None,
        confirm: Callable[[str], bool] = lambda _: True,
    ) -> list[Event]:
        """Erase a version that no label or child uses. `confirm` is asked first, with its exact ref."""
        (planned,) = self._write(changes.Purge(parse_ref(ref)), author, message, dry_run=True).events
        exact = Ref(planned.name, fold(planned.name), planned.version)
        if not confirm(str(exact)):
            return []
        outcome = self._write(changes.Purge(exact), author, message)
        if outcome.notes:
            raise DatabaseError(f"{exact} is purged, but {outcome.notes[0]}", code="purge_not_erased")
        return outcome.events
