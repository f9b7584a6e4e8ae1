"""The size limits. Stored versions were accepted under them, so a limit may rise but never fall."""

from typing import NamedTuple

MIB = 1024 * 1024

TEMPLATE_SIZE = 4 * MIB
FILE_SIZE = 32 * MIB  # leaves room for the escapes and indentation around a full template
NESTING = 64
INHERITANCE_DEPTH = 32

NAME_LENGTH = 255
LABEL_LENGTH = 64
KEYWORD_LENGTH = 100
KEYWORDS = 200
CASES = 1000
CASES_SIZE = 16 * MIB
APPROVALS = 10
WEBHOOKS = 20
VERSION = 2**31 - 1

JINJA_TOKENS = 100_000
RENDER_SIZE = 64 * MIB

REQUEST_SIZE = 64 * MIB
MESSAGE_LENGTH = 100_000
PAGE_SIZE = 1000
REFS_PER_REQUEST = 100_000

TEMPLATE_TOO_LARGE = f"the template is larger than the limit of {TEMPLATE_SIZE // MIB} MiB. Split it up."
NESTED_TOO_DEEPLY = f"values are nested deeper than the limit of {NESTING} levels. Flatten them."


class Limits(NamedTuple):
    """What one render may use. The messages of a chat share one allowance."""

    output: int = RENDER_SIZE
    """Characters of rendered text."""
    steps: int = 1_000_000
    """Turns of all Jinja loops together."""
    memory: int = 256 * MIB
    """Bytes of the values that a template has built and still holds. The caller's values do not count."""
    seconds: float = 6
    """Processor time. This stops only the runaways that the other limits miss."""


DEFAULT_LIMITS = Limits()
