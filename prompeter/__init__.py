"""A versioned registry of LLM prompt templates on SQLite or PostgreSQL.

Names are imported on first use, so that a program pays only for the parts that it touches.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompeter.errors import (
        AccessError,
        BreakingChangeError,
        ConflictError,
        DatabaseError,
        InvalidArgumentError,
        NotFoundError,
        PrompeterError,
        RenderError,
        TemplateError,
        UnavailableError,
    )
    from prompeter.importers.reading import check_files, get_prompt_template
    from prompeter.limits import Limits
    from prompeter.lock.editing import LockFile
    from prompeter.lock.reading import Lock, load_lock
    from prompeter.prompt.prompt import Prompt
    from prompeter.prompt.prompt_set import PromptSet
    from prompeter.registry.registry import Registry
    from prompeter.render.inputs import InputSpec
    from prompeter.render.items import PromptInput, QnAPromptInput
    from prompeter.templates.cases import Case
    from prompeter.templates.category import Language, PromptCategory, PromptMethod, PromptStyle, PromptTask
    from prompeter.templates.inputs import Input
    from prompeter.templates.messages import ChatMessage
    from prompeter.templates.schema import json_schema
    from prompeter.templates.sections import (
        Markup,
        PromptSection,
        PromptTemplate,
        PromptTextSnippet,
        QnAFewShotPromptSection,
        RepeatablePromptSection,
    )
    from prompeter.templates.text import ChatTemplate, TextTemplate

__version__ = "0.2.0"

__all__ = [
    "AccessError",
    "BreakingChangeError",
    "Case",
    "ChatMessage",
    "ChatTemplate",
    "ConflictError",
    "DatabaseError",
    "Input",
    "InputSpec",
    "InvalidArgumentError",
    "Language",
    "Limits",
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
    "UnavailableError",
    "check_files",
    "get_prompt_template",
    "json_schema",
    "load_lock",
]

_HOMES = {
    "errors": (
        "AccessError",
        "InvalidArgumentError",
        "UnavailableError",
        "BreakingChangeError",
        "ConflictError",
        "DatabaseError",
        "NotFoundError",
        "PrompeterError",
        "RenderError",
        "TemplateError",
    ),
    "importers.reading": ("check_files", "get_prompt_template"),
    "prompt.prompt_set": ("PromptSet",),
    "limits": ("Limits",),
    "lock.reading": ("Lock", "load_lock"),
    "lock.editing": ("LockFile",),
    "prompt.prompt": ("Prompt",),
    "registry.registry": ("Registry",),
    "templates.cases": ("Case",),
    "templates.category": ("Language", "PromptCategory", "PromptMethod", "PromptStyle", "PromptTask"),
    "render.inputs": ("InputSpec",),
    "templates.inputs": ("Input",),
    "render.items": ("PromptInput", "QnAPromptInput"),
    "templates.messages": ("ChatMessage",),
    "templates.schema": ("json_schema",),
    "templates.sections": (
        "Markup",
        "PromptSection",
        "PromptTemplate",
        "PromptTextSnippet",
        "QnAFewShotPromptSection",
        "RepeatablePromptSection",
    ),
    "templates.text": ("ChatTemplate", "TextTemplate"),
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
