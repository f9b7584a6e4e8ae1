"""Real Prompeter servers on loopback: many in one thread for quick tests, or one as the `serve` command."""

import os
import re
import signal
import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import uvicorn
from starlette.responses import Response

from prompeter import Registry
from prompeter.server.app import routes
from prompeter.server.gateway import Gateway
from prompeter.server.service import Service
from prompeter.server.settings import Settings
from prompeter.server.workers import Workers
from tests.helpers import CLI
from tests.servers import wait_until


class Served:
    """One database behind a server."""

    def __init__(self, url, db, service=None):
        self.url, self.db, self.service = url, db, service
        self.direct = Registry(db)
        self._tokens = {}

    def token(self, name, role=None):
        """Return a token of a user, who is added on first use. A role's name gives a user with that role."""
        if name not in self._tokens:
            self.direct.admin.add_user(name, role or name)
            self._tokens[name] = self.direct.admin.create_token(name)
        return self._tokens[name]

    def registry(self, name, role=None, **options):
        return Registry(self.url, token=self.token(name, role), **options)


class Host:
    """Serves each database under a path prefix of its own. They share the routes and the worker processes."""

    def __init__(self):
        self._routes, self._workers, self._apps, self._numbers = routes(), Workers(), {}, count()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        config = uvicorn.Config(
            self._app, interface="asgi3", lifespan="off", log_config=None, access_log=False, ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()
        self._workers.retire(idle_seconds=0)

    async def _app(self, scope, receive, send):
        await self._apps.get(scope["path"].split("/")[1], Response(status_code=404))(scope, receive, send)

    @contextmanager
    def serving(self, db):
        url = f"{self.origin}/{(prefix := f'registry{next(self._numbers)}')}"
        service = Service(db, Settings.of(url, ()), self._workers)
        self._apps[prefix] = Gateway(self._routes, service)
        try:
            with closing((served := Served(url, db, service)).direct):
                yield served
        finally:
            service.stop()
            del self._apps[prefix]


class ServeCommand(Served):
    """`prompeter serve` in a process of its own, on a free port."""

    def __init__(self, db, *arguments, log="serve.log", **environment):
        self.log = Path(log).absolute()
        with self.log.open("w") as file:
            command = [*CLI, "--db", db, "serve", "--port", "0", *arguments]
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | environment)
        wait_until(lambda: "Serving" in self.log.read_text() or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log.read_text()
        super().__init__(re.search(r"http://127\.0\.0\.1:\d+", self.log.read_text())[0], db)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.direct.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(40)
        finally:
            self.process.kill()
