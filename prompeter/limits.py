"""The size limits. Stored versions were accepted under them, so a limit may rise but never fall."""

MIB = 1024 * 1024

TEMPLATE_SIZE = 4 * MIB
FILE_SIZE = 32 * MIB  # leaves room for the escapes and indentation around a full template
NESTING = 64
INHERITANCE_DEPTH = 32

NAME_LENGTH = 255
LABEL_LENGTH = 64
KEYWORD_LENGTH = 100
KEYWORDS = 200
VERSION = 2**31 - 1

JINJA_TOKENS = 100_000
RENDER_SIZE = 64 * MIB
RENDER_STEPS = 1_000_000
RENDER_MEMORY = 256 * MIB
RENDER_SECONDS = 1.5

TEMPLATE_TOO_LARGE = f"the template is larger than the limit of {TEMPLATE_SIZE // MIB} MiB. Split it up."
NESTED_TOO_DEEPLY = f"values are nested deeper than the limit of {NESTING} levels. Flatten them."
RENDER_TOO_LARGE = f"the render passes the limit of {RENDER_SIZE // MIB} MiB of text"
