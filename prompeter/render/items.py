"""The questions, answers and pieces of context that a call passes to a section template."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from prompeter.errors import RenderError, quoted
from prompeter.render.values import printed

Shape = tuple[int, ...]
"""The number of context pieces in each example."""


class PromptInput(BaseModel):
    """A text, with values for the variables in the frame around it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    text: str
    metadata: dict[str, Any] | None = None


Item = PromptInput | Mapping[str, Any] | str


class QnAPromptInput(BaseModel):
    """One few-shot example."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    question: PromptInput | dict[str, Any] | str
    answer: PromptInput | dict[str, Any] | str
    context: list[PromptInput | dict[str, Any] | str] | None = None


Example = QnAPromptInput | Mapping[str, Any]


def item_text(item: Any, place: str) -> str:
    if isinstance(item, PromptInput):
        return item.text
    if isinstance(item, Mapping):
        if "text" not in item:
            raise RenderError(f"{place} needs 'text'; {_keys(item)}. Pass a string or {{'text': ...}}.")
        item = item["text"]
    if item is None:
        raise RenderError(f"{place} is None. Pass its text, or leave it out.")
    return printed(item, place)


def item_metadata(item: Any) -> Mapping[str, Any]:
    if isinstance(item, PromptInput):
        return item.metadata or {}
    metadata = item.get("metadata") if isinstance(item, Mapping) else None
    return metadata if isinstance(metadata, Mapping) else {}


def as_list(value: Any, place: str) -> list[Any]:
    if isinstance(value, str | bytes | Mapping | BaseModel | set) or not isinstance(value, Iterable):
        raise RenderError(f"{place} must be a list, not {type(value).__name__}.")
    return list(value)


def flatten_examples(examples: list[Any], place: str) -> tuple[list[Any], Shape]:
    """Return each example's pieces of context, question and answer in one list."""
    each = [_example_items(example, f"{place}[{index}]") for index, example in enumerate(examples)]
    return [item for items in each for item in items], tuple(len(items) - 2 for items in each)


def _example_items(example: Any, place: str) -> list[Any]:
    if isinstance(example, QnAPromptInput):
        return [*(example.context or ()), example.question, example.answer]
    if not isinstance(example, Mapping):
        raise RenderError(f"{place} must be a mapping with 'question' and 'answer', not {type(example).__name__}.")
    if "question" not in example or "answer" not in example:
        raise RenderError(f"{place} needs 'question' and 'answer'; {_keys(example)}.")
    context = example.get("context")
    pieces = [] if context is None else as_list(context, f"{place}.context")
    return [*pieces, example["question"], example["answer"]]


def _keys(mapping: Mapping[str, Any]) -> str:
    held = [key for key, value in mapping.items() if value is not None]
    return f"it has {quoted(held[:10])}" if held else "it is empty"
