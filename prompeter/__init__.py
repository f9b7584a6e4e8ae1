"""A versioned registry of LLM prompt templates on SQLite or PostgreSQL.

Names are imported on first use, so that a program pays only for the parts that it touches.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompeter.errors import (
        BreakingChangeError,
        ConflictError,
        DatabaseError,
        NotFoundError,
        PrompeterError,
        RenderError,
        TemplateError,
    )
    from prompeter.files.check import check_files
    from prompeter.files.template_file import get_prompt_template
    from prompeter.lock.editing import LockFile
    from prompeter.lock.reading import Lock, load_lock
    from prompeter.mapping import PromptSet
    from prompeter.prompt import Prompt
    from prompeter.registry.registry import Registry
    from prompeter.templates.category import Language, PromptCategory, PromptMethod, PromptStyle, PromptTask
    from prompeter.templates.inputs import Input, InputSpec
    from prompeter.templates.items import PromptInput, QnAPromptInput
    from prompeter.templates.schema import json_schema
    from prompeter.templates.sections import (
        Markup,
        PromptSection,
        PromptTemplate,
        PromptTextSnippet,
        QnAFewShotPromptSection,
        RepeatablePromptSection,
    )
    from prompeter.templates.text import ChatMessage, ChatTemplate, TextTemplate

__version__ = "0.1.0"

__all__ = [
    "BreakingChangeError",
    "ChatMessage",
    "ChatTemplate",
    "ConflictError",
    "DatabaseError",
    "Input",
    "InputSpec",
    "Language",
    "Lock",
    "LockFile",
    "Markup",
    "NotFoundError",
    "PrompeterError",
    "Prompt",
    "PromptCategory",
    "PromptInput",
    "PromptMethod",
    "PromptSection",
    "PromptSet",
    "PromptStyle",
    "PromptTask",
    "PromptTemplate",
    "PromptTextSnippet",
    "QnAFewShotPromptSection",
    "QnAPromptInput",
    "Registry",
    "RenderError",
    "RepeatablePromptSection",
    "TemplateError",
    "TextTemplate",
    "check_files",
    "get_prompt_template",
    "json_schema",
    "load_lock",
]

_HOMES = {
    "errors": (
        "BreakingChangeError",
        "ConflictError",
        "DatabaseError",
        "NotFoundError",
        "PrompeterError",
        "RenderError",
        "TemplateError",
    ),
    "files.check": ("check_files",),
    "mapping": ("PromptSet",),
    "files.template_file": ("get_prompt_template",),
    "lock.reading": ("Lock", "load_lock"),
    "lock.editing": ("LockFile",),
    "prompt": ("Prompt",),
    "registry.registry": ("Registry",),
    "templates.category": ("Language", "PromptCategory", "PromptMethod", "PromptStyle", "PromptTask"),
    "templates.inputs": ("Input", "InputSpec"),
    "templates.items": ("PromptInput", "QnAPromptInput"),
    "templates.schema": ("json_schema",),
    "templates.sections": (
        "Markup",
        "PromptSection",
        "PromptTemplate",
        "PromptTextSnippet",
        "QnAFewShotPromptSection",
        "RepeatablePromptSection",
    ),
    "templates.text": ("ChatMessage", "ChatTemplate", "TextTemplate"),
}

if not TYPE_CHECKING:  # hidden from type checkers, which would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"prompeter.{home}"), name)
                return value
        raise AttributeError(f"module 'prompeter' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
