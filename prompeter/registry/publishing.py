"""Numbers drafts and writes them as versions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, insert, select, update

from prompeter import limits
from prompeter.errors import ConflictError
from prompeter.names import fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.database import Reader, Transaction, rows_for
from prompeter.registry.records import Signature, stamp
from prompeter.registry.search import searchable
from prompeter.registry.tables import dependencies, keywords, names, versions
from prompeter.templates.base import Template
from prompeter.templates.category import keyword_key

_STATE = (
    select(names, versions.c.digest)
    .outerjoin(versions, (versions.c.name_key == names.c.name_key) & (versions.c.version == names.c.latest))
    .where(names.c.name_key.in_(bindparam("keys", expanding=True)))
)
_INSERT = {table: insert(table) for table in (names, versions, keywords, dependencies)}
UPDATE_NAME = update(names).where(names.c.name_key == bindparam("key"))
MARK_LATEST = update(keywords).where(keywords.c.name_key == bindparam("key"), keywords.c.version == bindparam("number"))


class Plan(NamedTuple):
    """What publishing some drafts comes to, each by key."""

    prompts: dict[str, LinkedTemplate]
    """With the numbers that they have or will get, bases first."""
    new: list[str]
    changed: list[str]
    unchanged: list[str]
    before: dict[str, Any]
    """The rows of the names that exist."""


def name_states(reader: Reader, keys: Sequence[str]) -> dict[str, Any]:
    """Return each existing name's row, with the digest of its latest version."""
    return {row.name_key: row for row in rows_for(reader, _STATE, keys)}


def plan(reader: Reader, drafts: Mapping[str, LinkedTemplate]) -> Plan:
    result = Plan({}, [], [], [], name_states(reader, list(drafts)))
    for key, draft in drafts.items():
        state = result.before.get(key)
        if state and state.digest == draft.digest:
            result.unchanged.append(key)
            version = state.latest
        else:
            (result.changed if state and state.latest else result.new).append(key)
            version = state.last_version + 1 if state else 1
        bases = {t: base if base.version else result.prompts[fold(base.name)] for t, base in draft.dependencies.items()}
        result.prompts[key] = draft.stored_as(state.name if state else draft.name, version, bases)
    return result


def archived(name: str) -> ConflictError:
    return ConflictError(f"{name!r} is archived. Run `prompeter restore` first, or leave it out.")


def refuse_conflicts(planned: Plan, expected: int | None = None) -> None:
    """Raise if a name that is to get a version is archived, or is not at the `expected` one."""
    for key in (*planned.new, *planned.changed):
        state, prompt = planned.before.get(key), planned.prompts[key]
        if state and state.archived:
            raise archived(prompt.name)
        if state and state.last_version >= limits.VERSION:
            raise ConflictError(f"{prompt.name!r} has used up its version numbers. Publish under another name.")
        latest = (state and state.latest) or 0
        if expected is not None and expected != latest:
            raise ConflictError(
                f"{prompt.name!r} is at version {latest}, not {expected}: someone has changed it meanwhile. "
                f"See what with `prompeter log {prompt.name}`."
            )


def write(transaction: Transaction, planned: Plan, signature: Signature) -> None:
    rows, now = VersionRows(), stamp()
    keys = (*planned.new, *planned.changed)
    for key in keys:
        rows.add_prompt(key, planned.prompts[key], signature, now, is_latest=True)
    advance_names(transaction, [planned.prompts[key] for key in keys], planned.before)
    rows.insert(transaction)


def advance_names(transaction: Transaction, latest: Iterable[LinkedTemplate], before: Mapping[str, Any]) -> None:
    """Make each prompt the latest version of its name, ahead of inserting it."""
    created, advanced, retired = [], [], []
    for prompt in latest:
        key, numbers = fold(prompt.name), {"last_version": prompt.version, "latest": prompt.version}
        if state := before.get(key):
            advanced.append({"key": key, **numbers})
            retired.append({"key": key, "number": state.latest, "is_latest": False})
        else:
            created.append({"name_key": key, "name": prompt.name, "archived": False, **numbers})
    transaction.run(_INSERT[names], created)
    transaction.run(UPDATE_NAME, advanced)
    transaction.run(MARK_LATEST, retired)


def index_of(template: Template) -> tuple[dict[str, Any], set[str]]:
    """Return what search reads: the columns beside the document, and the keyword rows."""
    task, style, language, methods = template.facets
    columns = {
        "kind": template.kind,
        "task": task and task.value,
        "style": style and style.value,
        "language": language and language.value,
        "keywords": "\n".join(template.keywords),
        "description": template.description,
        "search_text": "\n".join(map(searchable, (template.description, *(text for _, text in template.wording())))),
    }
    return columns, {keyword_key(word) for word in (*template.keywords, task, style, language, *methods) if word}


class VersionRows:
    """Rows that wait to be inserted together."""

    def __init__(self) -> None:
        self._rows: dict[Any, list[dict[str, Any]]] = {versions: [], keywords: [], dependencies: []}

    def add(self, row: dict[str, Any], template: Template, *, is_latest: bool) -> None:
        columns, words = index_of(template)
        self._rows[versions].append(row | columns)
        shared = {"name_key": row["name_key"], "version": row["version"], "is_latest": is_latest}
        self._rows[keywords] += ({"keyword": word, **shared} for word in words)

    def add_prompt(
        self, key: str, prompt: LinkedTemplate, signature: Signature, created_at: str, *, is_latest: bool
    ) -> None:
        identity = {"name_key": key, "version": prompt.version}
        signed = {"author": signature.author, "message": signature.message, "created_at": created_at}
        self.add(
            {**identity, **signed, "digest": prompt.digest, "document": prompt.document},
            prompt.model,
            is_latest=is_latest,
        )
        self._rows[dependencies] += (
            {**identity, "target": target, "base_key": fold(base.name), "base_version": base.version}
            for target, base in prompt.dependencies.items()
        )

    def insert(self, transaction: Transaction) -> None:
        for table, rows in self._rows.items():
            transaction.run(_INSERT[table], rows)
            rows.clear()
