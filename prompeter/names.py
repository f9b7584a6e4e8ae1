"""The rules for names, labels and refs."""

import os
import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from prompeter import limits
from prompeter.errors import InvalidArgumentError, NotFoundError, Problem, PrompeterError, TemplateError, brief

TEXT_SUFFIXES = (".md", ".txt")
JINJA_SUFFIXES = (".jinja2", ".jinja", ".j2")
YAML_SUFFIXES = (".yaml", ".yml")
OWN_SUFFIXES = (*TEXT_SUFFIXES, *JINJA_SUFFIXES, *YAML_SUFFIXES, ".json")
FOREIGN_SUFFIXES = (".prompty", ".prompt", ".mdc", ".hbs", ".handlebars", ".mustache")
TEMPLATE_SUFFIXES = (*OWN_SUFFIXES, *FOREIGN_SUFFIXES)
SHEET_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (*TEMPLATE_SUFFIXES, *SHEET_SUFFIXES)

INVISIBLE = r"\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff"
"""A character class of what could move a terminal's cursor, reorder a line or fail to encode."""

_FORBIDDEN = re.compile(rf'[@<>:"\\|?*{INVISIBLE}]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)", re.IGNORECASE)
_LABEL = re.compile(r"[^\W\d_][\w.-]*")
_DIGEST = re.compile(r"sha256:([0-9a-f]{8,64})")


def fold(text: str) -> str:
    """Return the form in which text is compared: without case, in one Unicode form.

    Stored keys were made by this function, so changing it takes a migration.
    """
    if text.isascii():
        return text.lower()
    return normalize("NFC", normalize("NFD", text).casefold())


def name_fault(name: object) -> str | None:
    """Return the rule that `name` breaks, if any."""
    if not isinstance(name, str):
        return "a name is text"
    if len(normalize("NFC", name)) > limits.NAME_LENGTH:
        return f"a name has at most {limits.NAME_LENGTH} characters"
    if found := _FORBIDDEN.search(name):
        return f"a name must be a portable file path, so it cannot hold {found[0]!r}"
    for segment in name.split("/"):
        if not segment:
            return "a name is segments joined by single '/', and none may be empty"
        if segment != segment.strip():
            return "a segment cannot start or end with a space"
        if segment.endswith("."):
            return "a segment cannot be '.' or '..', or end with a dot"
        if _DEVICE.match(segment):
            return f"a segment must be a portable file name, and Windows reserves {segment!r}"
    return None


def name_key(name: str) -> str:
    """Check a name and return the key under which it is matched."""
    if fault := name_fault(name):
        raise TemplateError(Problem(f"invalid name {brief(name)}: {fault}.", code="invalid_name"))
    return fold(name)


def derive_name(title: str) -> str:
    """Turn any title into a valid name that resembles it."""
    segments = (
        "-".join(_FORBIDDEN.sub(" ", segment).split()).rstrip(".")
        for segment in title[: limits.NAME_LENGTH // 4].split("/")
    )
    return "/".join(f"_{s}" if _DEVICE.match(s) else s for s in segments if s) or "untitled"


def without_suffix(name: str) -> str:
    """Drop a template file's suffix, in any letter case."""
    return name.rpartition(".")[0] if name.lower().endswith(OWN_SUFFIXES) else name


def is_file(ref_or_path: object) -> bool:
    """Whether an argument that may be a ref or a file is a file."""
    if isinstance(ref_or_path, os.PathLike):
        return True
    if not isinstance(ref_or_path, str) or not ref_or_path.lower().endswith(SUFFIXES):
        return False
    return os.path.exists(ref_or_path) or name_fault(ref_or_path.partition("@")[0]) is not None


def label_key(label: str) -> str:
    """Check a label and return it as stored: labels are lower case."""
    if not isinstance(label, str) or not _LABEL.fullmatch(normalize("NFC", label)):
        fault = "a label starts with a letter, followed by letters, digits, '_', '.' or '-'"
    elif len(key := fold(label)) > limits.LABEL_LENGTH:
        fault = f"a label has at most {limits.LABEL_LENGTH} characters"
    elif key == "latest":
        fault = "'latest' is reserved for the newest version"
    elif not _LABEL.fullmatch(key):
        fault = "a label must consist of letters in lower case too"
    else:
        return key
    raise InvalidArgumentError(f"invalid label {brief(label)}: {fault}.", code="invalid_label")


class Ref(NamedTuple):
    """A name and at most one of a version, a label and the start of a digest; none means latest."""

    name: str
    key: str
    version: int | None = None
    label: str | None = None
    digest: str | None = None

    @property
    def pinned(self) -> bool:
        """Whether the ref means the same version for ever."""
        return self.version is not None or self.digest is not None

    @property
    def selector(self) -> str:
        """What follows the ``@``."""
        return f"sha256:{self.digest}" if self.digest else str(self.version or self.label or "latest")

    def __str__(self) -> str:
        return self.name if self.selector == "latest" else f"{self.name}@{self.selector}"


def parse_ref(ref: str) -> Ref:
    """Read ``name``, ``name@3``, ``name@production`` or ``name@sha256:1f3a9c2e``."""
    if not isinstance(ref, str):
        raise NotFoundError(f"a ref is text such as 'support/qa@3', not {brief(ref)}.", code="invalid_ref")
    return _parse_ref(ref)


@lru_cache(maxsize=4096)
def _parse_ref(ref: str) -> Ref:
    name, at, selector = ref.partition("@")
    try:
        return Ref(name, name_key(name), *_parse_selector(selector if at else "latest"))
    except PrompeterError as error:
        raise NotFoundError(f"invalid ref {brief(ref)}: {error}", code="invalid_ref") from None


def _parse_selector(selector: str) -> tuple[int | None, str | None, str | None]:
    lowered = selector.lower()
    if lowered == "latest":
        return None, None, None
    if selector.isascii() and selector.isdigit():
        if len(selector) > 10 or not 1 <= int(selector) <= limits.VERSION:
            raise InvalidArgumentError(f"versions are numbered from 1 to {limits.VERSION}.")
        return int(selector), None, None
    if digest := _DIGEST.fullmatch(lowered):
        return None, None, digest[1]
    if not selector[:1].isalpha() or ":" in selector:
        raise InvalidArgumentError("after '@' comes a number, a label, or 'sha256:' and 8 to 64 hex digits.")
    return None, label_key(selector), None
