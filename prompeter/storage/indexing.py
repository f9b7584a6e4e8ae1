"""What search reads, as derived from a template. Changing any of it takes a migration that derives it again."""

from collections.abc import Iterable, Iterator
from typing import Any

from prompeter.errors import Field
from prompeter.names import fold
from prompeter.templates.base import Template
from prompeter.templates.category import keyword_key


def searchable(text: str) -> str:
    """Fold case, the Turkish forms of i and line breaks, so that a phrase is found however it was typed."""
    return " ".join(fold(text).replace("i\u0307", "i").replace("ı", "i").split())


def index_of(template: Template) -> tuple[dict[str, Any], set[str]]:
    """Return the columns that stand beside the document, and the keyword rows."""
    task, style, language, methods = template.facets
    columns = {
        "kind": template.kind,
        "task": task and task.value,
        "style": style and style.value,
        "language": language and language.value,
        "keywords": "\n".join(template.keywords),
        "description": template.description,
        "search_text": search_text(template),
    }
    return columns, {keyword_key(word) for word in (*template.keywords, task, style, language, *methods) if word}


def search_text(template: Template) -> str:
    """Return the description as the first line, and then a line for each text that can reach a model."""
    texts = [template.description, *(text for field, text in template.wording() if not _is_base64(field, text))]
    if template.inputs:  # Stored examples are the default of an input.
        texts += _texts_in([declared.default for declared in template.inputs.values()])
    if config := template.config:
        for settings in (config, *map(config.get, ("openai", "openai-responses", "anthropic"))):
            texts += _texts_in(settings.get("tools"), ("name", "description")) if isinstance(settings, dict) else ()
    return "\n".join(map(searchable, texts))


def _is_base64(field: Field, text: str) -> bool:
    is_media = field[4:] in (("image_url", "url"), ("file", "file_data"), ("input_audio", "data"))
    return is_media and not text.startswith(("http://", "https://"))


def _texts_in(value: Any, only_keys: Iterable[str] | None = None) -> Iterator[str]:
    if isinstance(value, str) and only_keys is None:
        yield value
    elif isinstance(value, list):
        for member in value:
            yield from _texts_in(member, only_keys)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _texts_in(member, None if isinstance(member, str) and key in (only_keys or ()) else only_keys)
