"""What threads and connections need in order to survive `os.fork`.

SQLite tracks its file locks in the process's memory. A child that was forked while another thread held
one would believe for ever that it is held, and could never write. So a fork waits until no other thread
is between `enter` and `leave`. A thread that only waits for a lock leaves between its tries.
"""

import os
import threading
from collections.abc import Callable
from typing import Any, Protocol
from weakref import WeakSet

_FORK_WAIT_SECONDS = 10
_PAUSE_SECONDS = 0.1


class Forkable(Protocol):
    def after_fork(self) -> None:
        """Replace the locks, threads and connections that belong to the parent."""


_to_reset: WeakSet[Forkable] = WeakSet()
_changed = threading.Condition()
_using_sqlite: list[int] = []
_forking: list[int] = []


def reset_in_child(owner: Forkable) -> None:
    _to_reset.add(owner)


def start_thread(target: Callable[..., object], name: str, *args: Any) -> bool:
    """Start a thread that does not keep the process alive. Return False if it is exiting and can start none."""
    try:
        threading.Thread(target=target, name=name, args=args, daemon=True).start()
    except RuntimeError:
        return False
    return True


def enter() -> None:
    with _changed:
        if _forking:
            # A short pause lets the fork go first, but readers do not stall while it waits for a long transaction.
            _changed.wait_for(lambda: not _forking, _PAUSE_SECONDS)
        _using_sqlite.append(threading.get_ident())


def leave() -> None:
    with _changed:
        _using_sqlite.remove(threading.get_ident())
        if _forking:
            _changed.notify_all()


def _before() -> None:
    _changed.acquire()
    _forking.append(me := threading.get_ident())
    _changed.wait_for(lambda: set(_using_sqlite) <= {me}, _FORK_WAIT_SECONDS)


def _in_parent() -> None:
    _forking.remove(threading.get_ident())
    _changed.notify_all()
    _changed.release()


def _in_child() -> None:
    global _changed
    _changed = threading.Condition()
    _forking.clear()
    _using_sqlite[:] = [thread for thread in _using_sqlite if thread == threading.get_ident()]
    for owner in list(_to_reset):
        owner.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
