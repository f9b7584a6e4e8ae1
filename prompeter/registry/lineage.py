"""What builds on a template."""

from typing import Any

from sqlalchemy import bindparam, literal_column, select

from prompeter.registry.database import Reader
from prompeter.registry.records import Dependent
from prompeter.registry.search import LABELS_OF_VERSION
from prompeter.registry.tables import dependencies, is_base, names, same_version, versions

_d = dependencies.c
_direct: Any = select(_d.name_key, _d.version, _d.base_version, literal_column("1").label("direct"))
_reach = _direct.where(_d.base_key == bindparam("key")).cte("reach", recursive=True)
_reach = _reach.union(
    select(_d.name_key, _d.version, _reach.c.base_version, literal_column("0")).where(is_base(_reach))
)
_base = versions.alias("base")
_DEPENDENTS = (
    select(
        names.c.name,
        versions.c.version,
        names.c.latest,
        LABELS_OF_VERSION,
        _base.c.version,
        _base.c.digest,
        _reach.c.direct,
    )
    .select_from(_reach.join(versions, same_version(versions, _reach)))
    .join(names, names.c.name_key == versions.c.name_key)
    .join(_base, (_base.c.name_key == bindparam("key")) & (_base.c.version == _reach.c.base_version))
    .order_by(versions.c.name_key, versions.c.version, _base.c.version, _reach.c.direct)
)


def dependents(reader: Reader, key: str, latest_digest: str | None) -> list[Dependent]:
    """Return the latest and the labelled versions that extend, include or import any version of a name."""
    found = {
        (name, version, base): Dependent(
            name, version, sorted((marks or "").split()), base, bool(direct), digest != latest_digest
        )
        for name, version, latest, marks, base, digest, direct in reader.rows(_DEPENDENTS, {"key": key})
        if marks or version == latest
    }
    return list(found.values())
