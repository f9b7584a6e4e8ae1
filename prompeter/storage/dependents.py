"""What builds on a template."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import bindparam, func, literal_column, select

from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.records import Dependent
from prompeter.storage.tables import (
    KEYS,
    dependencies,
    is_base,
    labels,
    names,
    same_version,
    versions,
)

_d, _v = dependencies.c, versions.c
_direct: Any = select(_d.name_key, _d.version, _d.base_key, _d.base_version, literal_column("1").label("direct"))
_reach = _direct.where(_d.base_key.in_(KEYS)).cte("reach", recursive=True)
_reach = _reach.union(
    select(_d.name_key, _d.version, _reach.c.base_key, _reach.c.base_version, literal_column("0")).where(
        is_base(_reach)
    )
)
_base, _base_name, _newest = versions.alias("base"), names.alias("base_name"), versions.alias("newest")
_labels = select(func.aggregate_strings(labels.c.label, " ")).where(same_version(labels, versions)).correlate(versions)
_DEPENDENTS: Any = (
    select(_reach.c.base_key, names.c.name, _v.version, names.c.latest, _labels.scalar_subquery(), _base.c.version)
    .add_columns(_reach.c.direct, _base.c.digest != _newest.c.digest)
    .select_from(_reach.join(versions, same_version(versions, _reach)))
    .join(names, names.c.name_key == _v.name_key)
    .join(_base, (_base.c.name_key == _reach.c.base_key) & (_base.c.version == _reach.c.base_version))
    .join(_base_name, _base_name.c.name_key == _reach.c.base_key)
    .join(_newest, (_newest.c.name_key == _reach.c.base_key) & (_newest.c.version == _base_name.c.latest))
    .order_by(_v.name_key, _v.version, _base.c.version, _reach.c.direct)
)


def dependents(reader: Reader, keys: Iterable[str]) -> dict[str, list[Dependent]]:
    """Return, for each name that has any, the latest and labelled versions that build on some version of it."""
    found: dict[str, dict[tuple[str, int, int], Dependent]] = {}
    for key, name, version, latest, marks, base, direct, outdated in rows_for(reader, _DEPENDENTS, keys):
        if marks or version == latest:
            marked = sorted((marks or "").split())
            dependent = Dependent(name, version, marked, base, bool(direct), bool(outdated))
            found.setdefault(key, {})[name, version, base] = dependent
    return {key: list(each.values()) for key, each in found.items()}


def users_of(reader: Reader, key: str, version: int) -> tuple[list[str], list[str]]:
    """Return the labels that are on a version, and the refs of all versions that name it."""
    marks = select(labels.c.label).where(labels.c.name_key == key, labels.c.version == version).order_by(labels.c.label)
    children = (
        select(names.c.name, _d.version)
        .join(names, names.c.name_key == _d.name_key)
        .where(_d.base_key == bindparam("key"), _d.base_version == version)
    )
    named = sorted({(name, number) for name, number in reader.rows(children, {"key": key})})
    return [label for (label,) in reader.rows(marks)], [f"{name}@{number}" for name, number in named]
