"""A named, versioned template with its dependencies, ready to render."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal

from prompeter.errors import RenderError
from prompeter.options import Options
from prompeter.templates.base import Template
from prompeter.templates.document import digest_of, from_document
from prompeter.templates.inputs import InputSpec
from prompeter.templates.renderer import Interface, Renderer
from prompeter.templates.values import Message, Values, fresh
from prompeter.wrappers import Bound, Logged


class Prompt:
    """Immutable, safe to share between threads, and picklable. A registry or a lock makes these."""

    __slots__ = (
        "_bound",
        "_dependencies",
        "_depth",
        "_digest",
        "_document",
        "_model",
        "_modified",
        "_name",
        "_options",
        "_plain",
        "_renderer",
        "_version",
    )

    def __init__(
        self,
        name: str,
        version: int | None,
        document: str,
        dependencies: Mapping[str, "Prompt"],
        options: Options,
        modified: bool = False,
        bound: Values | None = None,
        model: Template | None = None,
    ) -> None:
        self._name = name
        self._version = version
        self._document = document
        self._dependencies = dependencies
        self._options = options
        self._modified = modified
        self._bound = bound
        self._digest: str = digest_of(document, {target: other._digest for target, other in dependencies.items()})
        self._depth: int = 1 + max(other._depth for other in dependencies.values()) if dependencies else 0
        # Made on first use. Two threads may both make one; the results are alike.
        self._model = model
        self._plain: Renderer | None = None
        self._renderer: Renderer | None = None

    @property
    def name(self) -> str:
        return self._name

    @property
    def version(self) -> int | None:
        """The stored version, or the one that was modified; None for a draft."""
        return self._version

    @property
    def digest(self) -> str:
        """SHA-256, in hex, of the document and the digests of the dependencies."""
        return self._digest

    @property
    def modified(self) -> bool:
        """Whether an override or a replacement makes this differ from the stored version."""
        return self._modified

    @property
    def ref(self) -> str:
        """``name@3``, or ``name@3+modified``, which no registry resolves."""
        ref = self._name if self._version is None else f"{self._name}@{self._version}"
        return f"{ref}+modified" if self._modified else ref

    @property
    def document(self) -> str:
        """The canonical JSON of the template."""
        return self._document

    @property
    def dependencies(self) -> Mapping[str, "Prompt"]:
        """The version that each name in an ``extends``, ``include`` or ``import`` stands for."""
        return MappingProxyType(self._dependencies)

    @property
    def template(self) -> Template:
        """A copy of the model, so that no change to its lists or mappings can reach this prompt."""
        template = from_document(self._document)
        template.render_with(self.renderer)
        return template

    @property
    def config(self) -> dict[str, Any]:
        """A copy of the settings for the model call."""
        config: dict[str, Any] = fresh(self.own_template.config)
        return config

    @property
    def inputs(self) -> dict[str, InputSpec]:
        """Every input that a render can read, by name."""
        return {name: spec._replace(default=fresh(spec.default)) for name, spec in self.interface.inputs.items()}

    @property
    def blocks(self) -> tuple[str, ...]:
        """The blocks that `override` takes."""
        return self.interface.blocks

    def render(self, /, **inputs: Any) -> str:
        """Return the prompt as one text."""
        try:
            return (self._renderer or self._wrapped()).text(inputs)
        except RenderError as error:
            raise RenderError(f"{self.ref}: {error}") from None

    def render_messages(self, /, **inputs: Any) -> list[Message]:
        """Return the prompt as ``[{"role": ..., "content": ...}]``."""
        try:
            return (self._renderer or self._wrapped()).messages(inputs)
        except RenderError as error:
            raise RenderError(f"{self.ref}: {error}") from None

    def preview(self) -> str:
        """Render with placeholders in place of the inputs."""
        return self.renderer.preview()

    def request(self, provider: Literal["openai", "anthropic"], /, **inputs: Any) -> dict[str, Any]:
        """Return the keyword arguments for that SDK's create call."""
        from prompeter.providers import build_request

        return build_request(provider, self.config, self.render_messages(**inputs), self.ref)

    def partial(self, /, **inputs: Any) -> "Prompt":
        """Return this prompt with some inputs filled in. A render may still pass other values for them."""
        # An iterator would be used up by the first render.
        lasting = {name: list(value) if isinstance(value, Iterator) else value for name, value in inputs.items()}
        return self._copy(bound={**(self._bound or {}), **fresh(lasting)})

    def override(self, /, **blocks: str) -> "Prompt":
        """Return a prompt with new Jinja text in some blocks, where ``{{ super() }}`` is the old text."""
        from prompeter.overrides import overridden

        if not blocks:
            return self
        child = overridden(self._copy(bound=None), blocks)
        return self.replaced_by(child)

    def fit(
        self,
        inputs: Values,
        *,
        max_tokens: int,
        count_tokens: Callable[[str], int],
        drop: Sequence[str] = ("context_texts", "example_texts"),
    ) -> dict[str, Any]:
        """Return `inputs` cut from the ends of the lists in `drop`, one after the other, until the prompt fits."""
        from prompeter.fitting import fit

        quiet = self._copy(options=self._options._replace(log_renders=False))
        return fit(quiet, inputs, max_tokens, count_tokens, drop)

    # For the rest of the package.

    @property
    def options(self) -> Options:
        return self._options

    @property
    def own_template(self) -> Template:
        """The template itself, not a copy; never hand it out."""
        if self._model is None:
            self._model = from_document(self._document)
        return self._model

    @property
    def renderer(self) -> Renderer:
        """The template's own renderer, without bound inputs or logging."""
        if self._plain is None:
            links = {target: other.renderer for target, other in self._dependencies.items()}
            self._plain = self.own_template.build(links, self._options.filters)
        return self._plain

    @property
    def interface(self) -> Interface:
        return (self._renderer or self._wrapped()).interface

    @property
    def depth(self) -> int:
        """How many levels of extends and includes lie below this prompt."""
        return self._depth

    def data(self) -> dict[str, Any]:
        """Return the document as plain data."""
        data: dict[str, Any] = json.loads(self._document)
        return data

    def lineage(self) -> Iterable["Prompt"]:
        """Return all that this depends on, each once and bases first, and then this prompt."""
        found: dict[tuple[str, str], Prompt] = {}

        def visit(prompt: Prompt) -> None:
            if (prompt.ref, prompt._digest) not in found:
                for other in prompt._dependencies.values():
                    visit(other)
                found[prompt.ref, prompt._digest] = prompt

        visit(self)
        return found.values()

    def stored_as(self, name: str, version: int, dependencies: Mapping[str, "Prompt"]) -> "Prompt":
        """Return this draft as the version that it has become."""
        return self._copy(name=name, version=version, dependencies=dependencies)

    def replaced_by(self, draft: "Prompt") -> "Prompt":
        """Return `draft` as a modification of this prompt."""
        return draft._copy(name=self._name, version=self._version, modified=True, bound=self._bound)

    def _wrapped(self) -> Renderer:
        renderer = self.renderer
        if self._bound:
            renderer = Bound(renderer, self._bound)
        self._renderer = Logged(renderer, self.ref) if self._options.log_renders else renderer
        return self._renderer

    def _copy(self, **changes: Any) -> "Prompt":
        copy = object.__new__(Prompt)
        for slot in self.__slots__:
            setattr(copy, slot, changes.get(slot[1:], getattr(self, slot)))
        copy._renderer = None
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the filters that the text can name: the others may be lambdas, which do not pickle.
        filters = {
            name: function
            for name, function in self._options.filters.items()
            if any(name in prompt._document for prompt in self.lineage())
        }
        options = self._options._replace(filters=filters)
        dependencies = dict(self._dependencies)
        return Prompt, (self._name, self._version, self._document, dependencies, options, self._modified, self._bound)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prompt):
            return NotImplemented
        return (self.ref, self._digest, self._bound) == (other.ref, other._digest, other._bound)

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"<Prompt {self.ref} sha256:{self._digest[:8]}>"
