"""Real PostgreSQL and PgBouncer servers on loopback, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "s3cret-pw"
# PostgreSQL refuses to run as root.
AS_SERVER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}


def postgres_programs():
    """Return the folder with initdb and pg_ctl, or None."""
    if not shutil.which("pg_config"):
        return None
    folder = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    return folder if (folder / "initdb").exists() else None


def pgbouncer_program():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def _server_folder():
    folder = Path(tempfile.mkdtemp(prefix="prompeter-server-"))
    if AS_SERVER:
        shutil.chown(folder, "postgres", "postgres")
    return folder


class Postgres:
    """A cluster of its own, or a streaming replica of `primary`. Only `admin` needs no password."""

    def __init__(self, *, durable=False, primary=None):
        self.folder, self.port, self._numbers = _server_folder(), free_port(), count()
        self._data = self.folder / "data"
        self._settings = f"-p {self.port} -c listen_addresses=127.0.0.1 -k {self.folder} -c fsync={durable}"
        if primary:
            source = ("-h", "127.0.0.1", "-p", str(primary.port), "-U", "admin")
            self._run("pg_basebackup", *source, "-R", "--no-sync", "--checkpoint=fast")
        else:
            self._run("initdb", "-U", "admin", "-E", "UTF8", "--locale=C", "--no-sync", "-A", "trust")
            (self._data / "pg_hba.conf").write_text(
                "local all admin trust\n"
                "host all,replication admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
            )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if (self._data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self._data, *arguments]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **AS_SERVER)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", self._settings)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def client(self, program, *arguments):
        """Run one of the client programs, such as pg_dump, as the superuser."""
        address = ("-h", "127.0.0.1", "-p", str(self.port), "-U", "admin")
        return subprocess.check_output([postgres_programs() / program, *address, *arguments], text=True)

    def url(self, database, user="admin"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def analyse(self):
        for (database,) in self.sql("SELECT datname FROM pg_database WHERE NOT datistemplate"):
            self.sql("VACUUM ANALYZE", database)

    def new_database(self):
        """Return the URL of an empty database that sorts like a language, as most real ones do."""
        name = f"db{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
        return self.url(name)


class PgBouncer:
    """In transaction mode, with so few server connections that clients must share them."""

    def __init__(self, postgres):
        self.folder, self.port = _server_folder(), free_port()
        (self.folder / "users").write_text('"admin" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3\n"
        )

    def __enter__(self):
        command = [pgbouncer_program(), "-q", "pgbouncer.ini"]
        self._process = subprocess.Popen(command, cwd=self.folder, **AS_SERVER)
        wait_until(self._listens)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def url(self, direct):
        return f"postgresql://admin@127.0.0.1:{self.port}/{direct.rpartition('/')[2]}"
