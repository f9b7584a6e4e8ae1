"""Keeps a fork from copying a database call halfway.

SQLite tracks its file locks in the process's memory. A child that was forked while another thread held
one would believe for ever that it is held, so a fork waits until the other threads are between calls.
"""

import os
from threading import get_ident
from time import monotonic, sleep
from typing import Protocol
from weakref import WeakSet

_WAIT_SECONDS = 10


class Forkable(Protocol):
    def after_fork(self) -> None: ...


watchers: WeakSet[Forkable] = WeakSet()
_in_a_call: list[int] = []
_forking: list[int] = []


def enter() -> None:
    me = get_ident()
    _in_a_call.append(me)
    while _forking and me not in _forking and _in_a_call.count(me) == 1:
        _in_a_call.remove(me)
        sleep(0.001)
        _in_a_call.append(me)


def leave() -> None:
    _in_a_call.remove(get_ident())


def _before() -> None:
    _forking.append(me := get_ident())
    deadline = monotonic() + _WAIT_SECONDS
    while set(_in_a_call) - {me} and monotonic() < deadline:
        sleep(0.0005)


def _in_child() -> None:
    _forking.clear()
    _in_a_call[:] = [thread for thread in _in_a_call if thread == get_ident()]
    for watcher in list(watchers):
        watcher.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=lambda: _forking.remove(get_ident()), after_in_child=_in_child)
