"""A template together with the versions that it builds on. The package works on these; users get a `Prompt`."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from prompeter.names import fold
from prompeter.prompt.options import RenderOptions
from prompeter.render.chat_renderer import ChatRenderer
from prompeter.render.renderer import Interface, Renderer
from prompeter.render.values import Message
from prompeter.templates.base import Template
from prompeter.templates.document import digest_of, from_document, to_document


class LinkedTemplate:
    """A stored version, or a draft if `version` is None. It is never changed, so threads may share it."""

    __slots__ = (
        "__weakref__",
        "_model",
        "_renderer",
        "dependencies",
        "depth",
        "digest",
        "document",
        "memo",
        "name",
        "options",
        "version",
    )

    def __init__(
        self,
        name: str,
        version: int | None,
        document: str,
        dependencies: Mapping[str, "LinkedTemplate"],
        options: RenderOptions,
        model: Template | None = None,
    ) -> None:
        self.name = name
        self.version = version
        self.document = document
        """The canonical JSON of the template."""
        self.dependencies = dependencies
        """The version that each name in an ``extends``, ``include`` or ``import`` stands for."""
        self.options = options
        self.digest: str = digest_of(document, {target: base.digest for target, base in dependencies.items()})
        self.depth: int = 1 + max(base.depth for base in dependencies.values()) if dependencies else 0
        """How many levels of extends and includes lie below this template."""
        # These are made on first use. If two threads both make one, the results are alike.
        self._model = model
        self._renderer: Renderer | None = None
        self.memo: dict[Any, Any] = {}
        """What the prompts of this template have worked out or logged, so that each thing is done once."""

    @property
    def key(self) -> str:
        """The name in the form in which names are compared."""
        return fold(self.name)

    @property
    def ref(self) -> str:
        return self.name if self.version is None else f"{self.name}@{self.version}"

    @property
    def model(self) -> Template:
        """The template's model. Its lists and mappings could be changed, so users get only copies of it."""
        if self._model is None:
            self._model = from_document(self.document)
        return self._model

    @property
    def renderer(self) -> Renderer:
        if self._renderer is None:
            links = {target: base.renderer for target, base in self.dependencies.items()}
            renderer = self.model.build(links, self.options.filters, self.options.limits)
            if isinstance(renderer, ChatRenderer):
                renderer.add_translated = _add_chat_messages
            self._renderer = renderer
        return self._renderer

    @property
    def interface(self) -> Interface:
        return self.renderer.interface

    def data(self) -> dict[str, Any]:
        """Return the document as plain data."""
        data: dict[str, Any] = json.loads(self.document)
        return data

    def lineage(self) -> list["LinkedTemplate"]:
        """Return all that this builds on, each once and bases first, and then this template."""
        found: dict[tuple[str, str], LinkedTemplate] = {}

        def visit(template: LinkedTemplate) -> None:
            if (template.ref, template.digest) not in found:
                for base in template.dependencies.values():
                    visit(base)
                found[template.ref, template.digest] = template

        visit(self)
        return list(found.values())

    def stored_as(
        self, name: str, version: int | None, dependencies: Mapping[str, "LinkedTemplate"]
    ) -> "LinkedTemplate":
        """Return the same content under a name and number. `dependencies` must have the digests of the present ones."""
        copy = object.__new__(LinkedTemplate)
        copy.name, copy.version, copy.dependencies = name, version, dependencies
        copy.document, copy.digest, copy.depth, copy.options = self.document, self.digest, self.depth, self.options
        copy._model, copy._renderer, copy.memo = self._model, self._renderer, {}
        return copy

    def with_model(self, model: Template) -> "LinkedTemplate":
        """Return this version with a model that renders alike, and so needs no compiling."""
        copy = LinkedTemplate(self.name, self.version, to_document(model), self.dependencies, self.options, model)
        copy._renderer, copy.memo["warnings"] = self.renderer, self.memo.setdefault("warnings", set())
        return copy

    def warn_once(self, message: str) -> None:
        if message not in (logged := self.memo.setdefault("warnings", set())):
            logged.add(message)
            logging.getLogger("prompeter").warning("%s: %s", self.ref, message)

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the filters that the text can name are kept, since the others may be lambdas, which do not pickle.
        documents = [template.document for template in self.lineage()]
        filters = {name: f for name, f in self.options.filters.items() if any(name in text for text in documents)}
        options = self.options._replace(filters=filters)
        return LinkedTemplate, (self.name, self.version, self.document, dict(self.dependencies), options)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LinkedTemplate):
            return NotImplemented
        return (self.digest, self.version, self.name) == (other.digest, other.version, other.name)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<LinkedTemplate {self.ref} sha256:{self.digest[:8]}>"


def _add_chat_messages(messages: list[Message], item: Any, place: str) -> None:
    from prompeter.providers.openai_chat import add_chat_messages

    add_chat_messages(messages, item, place)
