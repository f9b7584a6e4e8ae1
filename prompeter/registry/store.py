"""The parts of one registry, and the few steps that most of its operations share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import URL

from prompeter.files.disk import StrPath
from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.registry import publishing, releases
from prompeter.registry.answers import Answers
from prompeter.registry.database import Database, Nothing, Reader, Transaction
from prompeter.registry.history import Step
from prompeter.registry.loading import Loader
from prompeter.registry.records import Event, Signature
from prompeter.registry.search import Rarity


class Store:
    def __init__(self, db: StrPath | URL | None, options: RenderOptions, label_ttl: float) -> None:
        self.options = options
        self.database = Database(db)
        self.loader = Loader(options)
        self.rarity = Rarity(self.database)
        self.answers = Answers(self.database, self.loader, label_ttl)

    def reader(self) -> Reader:
        """Return a reader to which a registry that is yet to be created is an empty one."""
        return self.database if self.database.exists() else Nothing()

    def fetch(self, ref: Ref) -> LinkedTemplate:
        """Return what a ref means now; never a last known answer."""
        return self.loader.find(self.reader(), ref)

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[Transaction]:
        with self.database.writing(create=create) as transaction:
            yield transaction
        self.answers.wrote()

    def release(self, plan: Callable[[Transaction], list[Step]], signature: Signature) -> list[Event]:
        """Plan and make label moves in one transaction."""
        with self.writing() as transaction:
            moves = releases.apply(transaction, plan(transaction), signature)
        self.answers.relabelled(moves)
        return moves

    def publish(
        self, drafts: Mapping[str, LinkedTemplate], signature: Signature, expected: int | None = None
    ) -> dict[str, LinkedTemplate]:
        """Store linked drafts, given by key with bases first."""
        with self.writing(create=True) as transaction:
            plan = publishing.plan(transaction, drafts)
            publishing.refuse_conflicts(plan, expected)
            publishing.write(transaction, plan, signature)
        return plan.prompts
