"""The questions, answers and pieces of context that a call passes to a section template."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from prompeter.errors import RenderError, quoted
from prompeter.render.lazy_model import LazyModel
from prompeter.render.stable_text import ordered
from prompeter.render.values import printed


class PromptInput(LazyModel):
    """A text, with values for the variables in the frame around it."""

    model_config = ConfigDict(frozen=True)

    text: str
    metadata: dict[str, Any] | None = None


Item = PromptInput | Mapping[str, Any] | str


class QnAPromptInput(LazyModel):
    """One few-shot example."""

    model_config = ConfigDict(frozen=True)

    question: PromptInput | dict[str, Any] | str
    answer: PromptInput | dict[str, Any] | str
    context: list[PromptInput | dict[str, Any] | str] | None = None


Example = QnAPromptInput | Mapping[str, Any]


def item_text(item: Any, place: str) -> str:
    if isinstance(item, PromptInput):
        item = item.text
    elif _is_document(item):
        item = item.page_content
    elif isinstance(item, Mapping):
        if "text" not in item:
            raise RenderError(f"{place} needs 'text'; {_keys(item)}. Pass a string or {{'text': ...}}.")
        item = item["text"]
    if item is None:
        raise RenderError(f"{place} is None. Pass its text, or leave it out.")
    return printed(item, place)


def item_metadata(item: Any) -> Mapping[str, Any]:
    if isinstance(item, PromptInput) or _is_document(item):
        metadata = item.metadata
    else:
        metadata = item.get("metadata") if isinstance(item, Mapping) else None
    return metadata if isinstance(metadata, Mapping) else {}


def _is_document(item: Any) -> bool:
    """Whether this has the form of LangChain's `Document`."""
    return not isinstance(item, Mapping) and hasattr(item, "page_content") and hasattr(item, "metadata")


def as_list(value: Any, place: str) -> list[Any]:
    if isinstance(value, str | bytes | Mapping | BaseModel | set) or not isinstance(value, Iterable):
        raise RenderError(f"{place} must be a list, not {type(value).__name__}.")
    return list(ordered(value))


def example_parts(example: Any, place: str, has_context_section: bool) -> tuple[list[Any], Any, Any]:
    """Return an example's pieces of context, its question and its answer."""
    if isinstance(example, QnAPromptInput):
        example = vars(example)
    if not isinstance(example, Mapping):
        raise RenderError(f"{place} must be a mapping with 'question' and 'answer', not {type(example).__name__}.")
    if "question" not in example or "answer" not in example:
        raise RenderError(f"{place} needs 'question' and 'answer'; {_keys(example)}.")
    context = example.get("context")
    pieces = [] if context is None else as_list(context, f"{place}.context")
    if pieces and not has_context_section:
        raise RenderError(
            f"{place} has context, but the template has no place for it. "
            "Add 'context_text' to its examples, or leave the context out."
        )
    return pieces, example["question"], example["answer"]


def _keys(mapping: Mapping[str, Any]) -> str:
    held = [key for key, value in mapping.items() if value is not None]
    return f"it has {quoted(held[:10])}" if held else "it is empty"
