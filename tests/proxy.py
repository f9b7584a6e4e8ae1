"""A TCP proxy on loopback that can delay, lose and hold back what passes through it."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue


class Proxy:
    def __init__(self, url, delay=0.0):
        """Stand in front of the PostgreSQL server at `url`. `delay` is the seconds that each direction takes."""
        self._delay, self._port = delay, int(url.rpartition(":")[2].partition("/")[0])
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.url = url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        self.connections = 0
        self._sockets, self._lost = [], set()
        self._flowing = threading.Event()
        self._flowing.set()

    def __enter__(self):
        _start(self._accept)
        return self

    def __exit__(self, *_):
        for each in (self._listener, *self._sockets):
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.resume()

    def go_silent(self):
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def forget_connections(self):
        """Do as a NAT does to idle connections: lose all that they send, and tell neither side."""
        self._lost |= set(self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                self.connections += 1
                self._sockets += client, server
                for source, target in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    _start(self._receive, source, chunks := SimpleQueue())
                    _start(self._send, target, chunks)

    def _receive(self, source, chunks):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                chunks.put((time.monotonic() + self._delay, chunk))
        chunks.put((0, b""))

    def _send(self, target, chunks):
        with suppress(OSError):
            for due, chunk in iter(chunks.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                self._flowing.wait()
                if target not in self._lost:
                    target.sendall(chunk)
            if target not in self._lost:
                target.shutdown(socket.SHUT_WR)


def _start(target, *arguments):
    threading.Thread(target=target, args=arguments, daemon=True).start()
