"""Disks, permissions, wrong databases, pipes and Ctrl-C: a clear message, and nothing lost."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import traceback
from functools import partial
from pathlib import Path

import pytest

from prompeter import DatabaseError, LockFile, PrompeterError, Registry, load_lock
from tests.helpers import CLI, in_processes, plain, python, sql, write
from tests.servers import PASSWORD, free_port, wait_until


def run(command, **options):
    done = subprocess.run([*CLI, *command.split()], stderr=subprocess.PIPE, text=True, timeout=60, **options)
    assert "Traceback" not in done.stderr
    return done


def test_a_full_disk_loses_nothing(local):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    local.publish("a", plain("x"))
    LockFile().add(local, "a")
    write({"big.md": "y" * 200_000})
    assert "free space" in run("import big.md", preexec_fn=no_room).stderr
    assert local.verify() == (1, [])

    local.import_files("big.md")
    local.dump("dump.jsonl")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in ("lock add big", "db dump dump.jsonl"):
        assert "It was left as it was" in run(command, preexec_fn=no_room).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    with Path("/dev/full").open("w") as full:
        done = run("render big", stdout=full)
    assert (done.returncode, done.stderr) == (1, "Error: cannot write the output: No space left on device.\n")


def test_a_full_server_disk_loses_nothing(postgres):
    refuse = "BEGIN RAISE disk_full USING MESSAGE = 'could not extend file'; END"
    with Registry(url := postgres.new_database()) as registry:
        registry.publish("a", plain("x"))
        sql(
            url,
            f"CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ {refuse} $$",
            "CREATE TRIGGER no_room BEFORE INSERT ON prompeter_keywords EXECUTE FUNCTION no_room()",
        )
        with pytest.raises(DatabaseError, match="Free some space"):
            registry.publish("a", plain("y", keywords=["k"]))
        assert registry.verify() == (1, [])


def as_nobody(_, folder):
    if os.geteuid() == 0:
        os.setuid(65534)
    registry = Registry(folder / "prompeter.db")
    outcomes = [registry.get("a").render(), registry.verify().ok]
    for change in (
        lambda: registry.publish("a", plain("y")),
        lambda: Registry(folder / "new.db").publish("a", plain("y")),
        lambda: LockFile(folder / "prompeter.lock").add(registry, "a"),
        lambda: registry.export(folder / "out"),
    ):
        outcomes.append(str(pytest.raises(PrompeterError, change).value).rpartition(": ")[2])
    return outcomes


@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_file_or_folder_can_be_read(file_mode):
    folder = Path(tempfile.mkdtemp())
    with Registry(folder / "prompeter.db") as registry:
        registry.publish("a", plain("x"))
        # The other user may be unable to read this checkout, so everything is imported first.
        assert registry.verify().ok and registry.export("out") and LockFile().add(registry, "a")
    (folder / "prompeter.db").chmod(file_mode)
    folder.chmod(0o555)
    try:
        ((rendered, verified, publish, create, lock, export),) = in_processes(as_nobody, 1, folder)
    finally:
        folder.chmod(0o755)
        shutil.rmtree(folder)
    assert (rendered, verified) == ("x", True)
    assert "must both be writable" in publish
    assert "that you may use both" in create
    assert "Permission denied" in lock and "Permission denied" in export


def test_a_file_that_is_no_database_is_left_alone():
    write({"notes.txt": "Dear diary. " * 100, "a.md": "x"})
    for command in ("list", "import a.md", "db upgrade"):
        assert "notes.txt: file is not a database. Check the path." in run(f"--db notes.txt {command}").stderr
    assert Path("notes.txt").read_text() == "Dear diary. " * 100
    for path in (".", "no/such/folder.db"):
        assert "Check that its folder exists" in run(f"--db {path} import a.md").stderr


def test_an_impossible_path_is_an_error_of_ours(local):
    local.publish("a", plain("x"))
    Path("loop").symlink_to("loop")
    for path in ("loop/x.md", "x" * 300 + ".md"):
        for use in (load_lock, local.export, local.dump, local.load, local.draft, local.import_files):
            pytest.raises(PrompeterError, use, path)
    pytest.raises(DatabaseError, Registry("~nobody-at-all/x.db").search)


def test_another_programs_database_is_shared_and_never_disturbed(db, registry):
    sql(db, "CREATE TABLE versions (name TEXT)", "INSERT INTO versions VALUES ('theirs')")
    pytest.raises(DatabaseError, registry.search).match("no registry")
    registry.purge(registry.publish("a", plain("x")).ref)
    assert sql(db, "SELECT * FROM versions") == [("theirs",)]


def test_no_message_holds_a_password(postgres):
    port, closed = postgres.port, free_port()
    urls = [
        f"postgresql://nobody:{PASSWORD}@127.0.0.1:{port}/postgres",
        f"postgres://nobody:{PASSWORD}%25@127.0.0.1:{closed}/postgres",
        f"postgresql://nobody@127.0.0.1:{port}/postgres?password={PASSWORD}",
        f"postgresql://nobody:x@{PASSWORD}@127.0.0.1:{port}/postgres",
        f"postgresql://nobody:{PASSWORD}@127.0.0.1:port/postgres",
        f"postgresql://nobody:{PASSWORD}@127.0.0.1:{port}/postgres?nonsense=1",
        f"postgresql:/nobody:{PASSWORD}@127.0.0.1/postgres",
        f"postgresql//nobody:{PASSWORD}@127.0.0.1/postgres",
        f"postgresql://nobody@127.0.0.1:{port}/postgres&password={PASSWORD}",
        f"mysql://nobody:{PASSWORD}@127.0.0.1/postgres",
        f"postgresql://nobody:{PASSWORD}@127.0.0.1:{closed},127.0.0.1:{closed}/postgres",
        f"postgresql://nobody:x@{PASSWORD}@127.0.0.1:1,127.0.0.1:2/postgres",
        f"postgresql://nobody:{PASSWORD}%25/postgres",
        f"host=127.0.0.1 password={PASSWORD}",
    ]
    messages = []
    for url in urls:
        with pytest.raises(DatabaseError) as caught:
            Registry(url).publish("a", plain("x"))
        messages.append("".join(traceback.format_exception(caught.value)))
    assert "password authentication failed" in messages[0]
    assert [message for message in messages if PASSWORD in message] == []
    assert list(Path().iterdir()) == []


def test_a_missing_driver_names_the_package():
    code = """
        import sys, prompeter
        sys.modules["psycopg"] = None
        try:
            prompeter.Registry("postgresql://127.0.0.1/db")
        except prompeter.DatabaseError as error:
            print(error)
    """
    assert "pip install 'psycopg[binary]'" in python(code)


@pytest.mark.parametrize("command", ["render a", "list --json", "db dump"])
def test_a_closed_pipe_ends_a_command_quietly(local, command):
    local.publish("a", plain("x" * 500_000))
    reading, writing = os.pipe()
    os.close(reading)
    assert run(command, stdout=writing).stderr == ""
    os.close(writing)


def test_ctrl_c_in_the_middle_of_a_write_loses_nothing(local, db, registry):
    local.publish_many({f"n{n}": plain("x" * 1000) for n in range(300)})
    local.dump("dump.jsonl")
    registry.upgrade()
    command = [*CLI, "--db", db, "db", "load", "-"]
    # A shell starts its background jobs, and so perhaps these tests, with SIGINT ignored.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=listen) as loading:
        loading.stdin.write(Path("dump.jsonl").read_bytes()[:-500])  # more than a pipe holds, so the load has begun
        loading.stdin.flush()
        loading.send_signal(signal.SIGINT)
        wait_until(lambda: loading.poll() is not None)
        assert (loading.returncode, loading.stderr.read()) == (1, b"\nInterrupted.\n")
    assert registry.load("dump.jsonl") == 300
