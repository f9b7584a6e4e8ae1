"""Text from a file, and into one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from prompeter import limits
from prompeter.errors import Problem, PrompeterError, TemplateError

StrPath = str | os.PathLike[str]


def read_text(path: Path | BinaryIO, encoding: str | None = None, limit: int = limits.FILE_SIZE) -> str:
    """Return a file's text without a byte order mark, with every line end as ``\\n``."""
    try:
        with TextIOWrapper(path.open("rb") if isinstance(path, Path) else path, encoding or "utf-8") as file:
            text = file.read(limit + 1)
    except UnicodeError:
        problem = _wrong_encoding(f"this is not {encoding or 'UTF-8'} text.")
    except LookupError:
        problem = Problem(f"unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.", code="unknown_encoding")
    except (OSError, ValueError) as error:
        problem = Problem(f"cannot read this file: {getattr(error, 'strerror', None) or error}.", code="cannot_read")
    else:
        if len(text) > limit:
            message = f"the file is larger than the limit of {limit // limits.MIB} MiB. Split it up."
            problem = Problem(message, code="limit_exceeded")
        elif "\0" in text:
            problem = _wrong_encoding("this holds NUL characters, so it may be UTF-16.")
        else:
            return text.removeprefix("\ufeff")
    raise TemplateError(problem._replace(source=str(path) if isinstance(path, Path) else "stdin"))


def _wrong_encoding(message: str) -> Problem:
    return Problem(message, code="wrong_encoding", hint="Save it as UTF-8, or name its encoding with encoding=.")


def write_error(path: StrPath, error: OSError, outcome: str = "") -> PrompeterError:
    message = f"cannot write {path}: {error.strerror}.{outcome}"
    return PrompeterError(message, code="cannot_write", details={"path": str(path)})


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise write_error(path, error) from None


def real(path: StrPath) -> Path:
    """Resolve links. Unlike `Path.resolve`, this does not raise on a loop of them."""
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: Path, *, durably: bool = True) -> Iterator[TextIO]:
    """Yield a file that takes the place of `path` only once it is whole."""
    target = real(path)
    scratch = target.with_name(f".prompeter-{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
            with path.open("w", encoding="utf-8", newline="\n") as file:
                yield file
            return
        with scratch.open("x", encoding="utf-8", newline="\n") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            yield file
            file.flush()
            if durably:
                os.fsync(file.fileno())
        scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise write_error(path, error, " It was left as it was.") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()
