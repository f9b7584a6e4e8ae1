"""Dumps as files on the disk."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from prompeter.errors import ConflictError, InvalidArgumentError, PrompeterError, TemplateError
from prompeter.files.disk import replacing
from prompeter.registry.backend import Backend
from prompeter.storage.backup import HEADER


def dump_to_path(backend: Backend, path: Path) -> int:
    """Write a dump whole or not at all. Only an earlier dump is replaced."""
    if path.suffix.lower() == ".gz":
        hint = "To compress it, pass a file that gzip.open has opened."
        raise InvalidArgumentError(
            "a dump is plain text.", code="dump_not_compressed", hint=hint, details={"path": str(path)}
        )
    with suppress(OSError, ValueError):  # Writing will say what is wrong.
        if path.is_file():
            with path.open("rb") as existing:
                start = existing.read(100)
            if start and str(HEADER["type"]).encode() not in start:
                message = f"{path} exists and is no dump, so it is left alone."
                raise ConflictError(message, code="file_exists", hint="Choose another file.")
    with replacing(path) as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode) and backend.admin("").log(limit=1):
            os.fchmod(file.fileno(), 0o600)  # It may hold password hashes and the secrets of webhooks.
        return backend.dump(file)


def load_from_path(backend: Backend, path: Path) -> int:
    try:
        with path.open(encoding="utf-8") as file:
            return backend.load(file)
    except OSError as error:
        raise PrompeterError(f"cannot read {path}: {error.strerror}.", code="cannot_read") from None
    except TemplateError as error:
        raise error.within(str(path)) from None
