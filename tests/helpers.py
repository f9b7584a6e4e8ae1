import multiprocessing
import os
import pty
import resource
import subprocess
import sys
import textwrap
import traceback
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
import sqlalchemy

from prompeter import Prompt
from prompeter.prompt.linking import link_templates, nothing_stored
from prompeter.prompt.options import RenderOptions
from prompeter.storage.database import Database
from prompeter.storage.team_tables import metadata

ROOT = Path(__file__).parent.parent
PROMPTS = ROOT / "prompts"
STRESS = bool(os.environ.get("PROMPETER_STRESS"))
CLI = (sys.executable, "-m", "prompeter")

BASE = "{% block instructions %}Be helpful.{% endblock %}\n{% block examples %}{% endblock %}"


def need(available, what):
    """Skip a test that lacks a program; in CI, fail it."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def text(template, **fields):
    return {"template": template, **fields}


def plain(template, **fields):
    return text(template, syntax="variables", **fields)


def draft(template, filters=None, **others):
    """Link a template, and the others that it names, without a database."""
    templates = {"main": template, **others}
    named = [(name, text(each) if isinstance(each, str) else each) for name, each in templates.items()]
    return Prompt(link_templates(named, nothing_stored, RenderOptions.of(filters, None))["main"])


def write(files, folder="."):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def python(code, *arguments, memory=None, seconds=60, **options):
    """Run code in a new process, perhaps under a cap on memory, and return what it prints."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=seconds,
        preexec_fn=cap if memory else None,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def in_processes(function, count, *arguments):
    """Call `function(index, *arguments)` in forked processes that start together, and return the results."""
    context = multiprocessing.get_context("fork")
    barrier, results = context.Barrier(count), context.Queue()

    def run(index):
        barrier.wait()
        try:
            results.put((index, function(index, *arguments), None))
        except BaseException:
            results.put((index, None, traceback.format_exc()))

    processes = [context.Process(target=run, args=(index,), daemon=True) for index in range(count)]
    for process in processes:
        process.start()
    outcomes = sorted(results.get(timeout=600 if STRESS else 90) for _ in processes)
    for process in processes:
        process.join()
    errors = [error for *_, error in outcomes if error]
    assert not errors, "\n".join(errors)
    return [result for _, result, _ in outcomes]


def sql(db, *statements):
    """Reach behind the registry's back. Returns the last statement's rows."""
    url = db.replace("postgresql:", "postgresql+psycopg:") if "://" in db else f"sqlite:///{db}"
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


@contextmanager
def statements():
    """Collect the SQL that runs within."""
    seen = []

    def note(_connection, _cursor, statement, *_):
        seen.append(statement)

    def at_once(database, statement, parameters, run=Database.rows_at_once):
        if rows := run(database, statement, parameters):  # SQLAlchemy does not see what goes straight to the driver.
            seen.append(str(statement))
        return rows

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", note)
    try:
        with patch.object(Database, "rows_at_once", at_once):
            yield seen
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", note)


def names(records):
    return [record.name for record in records]


def refs(records):
    return [record.ref for record in records]


def tables_children_first():
    return [table.name for table in reversed(metadata.sorted_tables)]


def empty_all_tables(db):
    sql(db, *(f"DELETE FROM {table}" for table in tables_children_first() if table != "prompeter_compatibility"))


def live(registry, label="production"):
    """Return the text that each name has under a label."""
    return {record.name: registry.get(record.ref).render() for record in registry.search(label=label)}


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*CLI, *arguments], stdout=theirs, stderr=theirs, env=os.environ | {"COLUMNS": "80"} | environment
    ):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):  # the end of a terminal's output
            while True:
                shown += terminal.read(4096)
    return shown.decode()
