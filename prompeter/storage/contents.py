"""Each version's own content, apart from that of its bases. Files and holds are compared by this."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import case, exists, select

from prompeter.prompt.linked import LinkedTemplate
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.tables import KEYS, dependencies, names, same_version, versions
from prompeter.templates.document import canonical, digest_of

_DESCRIPTIVE = ("description", "keywords", "category", "metadata")
"""The fields of a document that tell people about it, and never reach a model."""

_v = versions.c
# The digest of a version without bases is that of its document, so only the other documents are read.
_DOCUMENT = case((exists().where(same_version(dependencies, versions)), _v.document))
_VERSIONS: Any = (
    select(_v.name_key, names.c.imported, _v.version, _v.digest, _DOCUMENT, _v.author, _v.created_at)
    .join_from(names, versions, names.c.name_key == _v.name_key)
    .where(names.c.name_key.in_(KEYS))
    .order_by(_v.name_key, _v.version)
)
_EDITED_VERSIONS = _VERSIONS.where(names.c.imported.is_not(None))


class Content(NamedTuple):
    version: int
    digest: str
    document_digest: str
    author: str
    created_at: str


class Contents(NamedTuple):
    """The versions of one name, oldest first, and the last one that an import published or found unchanged."""

    versions: list[Content]
    imported: int

    def edits_after(self, version: int) -> list[Content]:
        """Return the later versions whose own content is new. One that only has newer bases is no edit."""
        before = next((each.document_digest for each in self.versions if each.version == version), None)
        edits = []
        for each in self.versions:
            if each.version > version and each.document_digest != before:
                edits.append(each)
                before = each.document_digest
        return edits

    def holding(self, document_digest: str) -> list[Content]:
        return [each for each in self.versions if each.document_digest == document_digest]


def document_digest(template: LinkedTemplate) -> str:
    return digest_of(template.document, {}) if template.dependencies else template.digest


def contents_of(reader: Reader, keys: Iterable[str], *, only_edited: bool = False) -> dict[str, Contents]:
    """Return the contents of the names that have versions; with `only_edited`, versions since their last import."""
    found: dict[str, list[Content]] = {}
    imported: dict[str, int] = {}
    for key, mark, version, digest, document, author, time in rows_for(
        reader, _EDITED_VERSIONS if only_edited else _VERSIONS, keys
    ):
        own = digest if document is None else digest_of(str(document), {})
        found.setdefault(key, []).append(Content(version, digest, own, author, time))
        imported[key] = version if mark is None else mark
    return {key: Contents(contents, imported[key]) for key, contents in found.items()}


def own_documents(template: LinkedTemplate) -> set[tuple[str, str]]:
    """Return what a rollback holds of a template: its key with its document's digest, and with its wording's.

    The second leaves out the descriptive fields, so a new description does not get a held text past the hold.
    """
    wording = {field: value for field, value in json.loads(template.document).items() if field not in _DESCRIPTIVE}
    return {(template.key, document_digest(template)), (template.key, digest_of(canonical([wording]), {}))}


def documents_in(template: LinkedTemplate) -> set[tuple[str, str]]:
    """Return the `own_documents` of a template and of each of its bases."""
    return {document for member in template.lineage() for document in own_documents(member)}


def withdrawn(before: LinkedTemplate, after: LinkedTemplate | None) -> set[tuple[str, str]]:
    """Return the documents that a rollback from `before` to `after` takes out of service, as `documents_in` does.

    A base that `after` does not use at all is left out: other prompts may rely on it, and the
    document that brought it in is withdrawn, so it cannot come back that way.
    """
    restored = documents_in(after) if after else set()
    keys = {before.key, *(key for key, _ in restored)}
    return {(key, digest) for key, digest in documents_in(before) - restored if key in keys}
