"""The few SQL expressions that the two databases spell differently."""

import re
from typing import Any, ClassVar

from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class _PerDialect(FunctionElement[Any]):
    """An expression with one spelling per database, in which ``{0}`` stands for the first argument."""

    inherit_cache = True
    spellings: ClassVar[dict[str, str]]


@compiles(_PerDialect)
def _spell(element: _PerDialect, compiler: Any, **options: Any) -> str:
    arguments = list(element.clauses)
    spelling = compiler.post_process_text(element.spellings[compiler.dialect.name])
    return re.sub(r"\{(\d)\}", lambda found: compiler.process(arguments[int(found[1])], **options), spelling)


# These hold only ASCII, since a PostgreSQL database may have an encoding such as LATIN1.


class starts_with(_PerDialect):
    """Whether a key starts with a text, in a form that reads only a range of the index."""

    inherit_cache = True
    spellings: ClassVar = {
        "sqlite": "({0} >= {1} AND {0} < {1} || char(1114111, 1114111))",
        "postgresql": "({0} LIKE replace(replace(replace({1}, '!', '!!'), '%', '!%'), '_', '!_') || '%' ESCAPE '!')",
    }


class contains(_PerDialect):
    """Whether a text holds another, in which no character is a wildcard."""

    inherit_cache = True
    spellings: ClassVar = {"sqlite": "(instr({0}, {1}) > 0)", "postgresql": "(strpos({0}, {1}) > 0)"}


class after_first_line(_PerDialect):
    inherit_cache = True
    spellings: ClassVar = {
        "sqlite": "substr({0}, instr({0}, char(10)) + 1)",
        "postgresql": "substr({0}, strpos({0}, chr(10)) + 1)",
    }


class with_plain_i(_PerDialect):
    """A folded text with the Turkish forms of i replaced by i, as `indexing.searchable` does it."""

    inherit_cache = True
    spellings: ClassVar = {
        "sqlite": "replace(replace({0}, char(105, 775), 'i'), char(305), 'i')",
        "postgresql": r"regexp_replace({0}, E'i\\u0307|\\u0131', 'i', 'g')",
    }
