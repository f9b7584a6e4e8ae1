"""Worker processes under hard caps on memory and time. All that compiles a draft or changes the registry runs in one.

`multiprocessing` does not suit: it runs the main script of the application again in each worker, and its
pools cannot stop one task.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

from prompeter import limits
from prompeter.errors import InvalidArgumentError, PrompeterError, UnavailableError

T = TypeVar("T")

MEMORY = 1024 * limits.MIB
IDLE_SECONDS = 30
KEPT_SECONDS = 600
_RETIRE_ABOVE = 150 * limits.MIB  # Python seldom gives memory back, so a worker that has grown is replaced.


class Workers:
    """Starts a process when a task finds none idle. The callers' threads bound how many there are."""

    def __init__(self) -> None:
        self._folder = Path.cwd()  # A database may be named by a relative path.
        self._lock = threading.Lock()
        self._idle: list[tuple[subprocess.Popen[bytes], float]] = []
        self._keep_one_until = 0.0

    def call(self, seconds: float, task: Callable[..., T], *arguments: Any) -> T:
        """Run a module's function in a worker, and return its result or raise its error."""
        request, process = pickle.dumps(seconds) + pickle.dumps((task, arguments)), self._take()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            result, is_spent = pickle.load(process.stdout)
        except Exception:  # A reply that was cut short can fail to load in any way.
            _stop(process)
            raise _stopped(seconds if process.returncode == -signal.SIGALRM else None) from None
        if is_spent:
            _stop(process)
        else:
            with self._lock:
                self._idle.append((process, monotonic()))
        if isinstance(result, Exception):
            raise result
        return result  # type: ignore[no-any-return]

    def keep_one(self) -> bool:
        """Let one worker idle for longer, since a person is at work. Return whether one needs to be started."""
        is_needed = not self._idle and monotonic() > self._keep_one_until
        self._keep_one_until = monotonic() + KEPT_SECONDS
        return is_needed

    def retire(self, idle_seconds: float = IDLE_SECONDS) -> None:
        """Stop the workers that have been idle for some time."""
        with self._lock:
            candidates = self._idle[:-1] if idle_seconds and monotonic() < self._keep_one_until else self._idle
            spare = [each for each in candidates if monotonic() - each[1] >= idle_seconds]
            self._idle = [each for each in self._idle if each not in spare]
        for process, _ in spare:
            _stop(process)

    def _take(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            while self._idle:
                if (process := self._idle.pop()[0]).poll() is None:
                    return process
                _stop(process)
        # In a session of its own, a worker is not hit by the Ctrl-C that asks the server to finish its requests.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:  # This closes its pipes and waits for it.
        pass


def _stopped(seconds: float | None) -> PrompeterError:
    hint = "A change is made whole or not at all; look whether it was, and send less at once."
    if seconds is None:
        return UnavailableError("the server's worker process ended unexpectedly.", code="worker_lost", hint=hint)
    message = f"this passes the server's limit of {seconds:g} seconds."
    return InvalidArgumentError(message, code="limit_exceeded", hint=hint, details={"limit": "seconds"})


def _serve() -> None:
    """Run tasks until the server closes the pipe."""
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager sends it to all, and the server stops last.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # The system ends a task that overruns, even if the server is gone.
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            signal.setitimer(signal.ITIMER_REAL, pickle.load(sys.stdin.buffer))
            result = _run(*pickle.load(sys.stdin.buffer))
            signal.setitimer(signal.ITIMER_REAL, 0)
            replies.write(pickle.dumps((result, _memory_in_use() > _RETIRE_ABOVE)))
            replies.flush()
            del result


def _run(task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return task(*arguments)
    except PrompeterError as error:
        return error.with_traceback(None)
    except (MemoryError, RecursionError) as error:
        what = f"{MEMORY // limits.MIB} MiB of memory" if isinstance(error, MemoryError) else "nesting"
        return InvalidArgumentError(f"this passes the server's limit of {what}.", code="limit_exceeded")
    except Exception as error:
        failure = RuntimeError(type(error).__name__)
        failure.add_note(frames_of(error))
        return failure


def frames_of(error: BaseException) -> str:
    """Describe a fault for the log. Its message is left out, since that may quote what a user sent."""
    return "".join(
        [*traceback.format_tb(error.__traceback__), f"{type(error).__name__}\n", *getattr(error, "__notes__", ())]
    )


def _memory_in_use() -> int:
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


if __name__ == "__main__":
    _serve()
