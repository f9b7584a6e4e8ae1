"""The prompt that applications render."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal

from prompeter.errors import RenderError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.inputs import InputSpec
from prompeter.render.renderer import Renderer, RenderMessages, RenderText
from prompeter.render.values import Message, Values, copy_containers
from prompeter.render.wrappers import Bound, Logged
from prompeter.templates.base import Template
from prompeter.templates.document import from_document


class Prompt:
    """Immutable, safe to share between threads, and picklable. A registry or a lock file makes these."""

    __slots__ = ("_bound", "_linked", "_messages", "_modified", "_renderer", "_text")

    def __init__(self, linked: LinkedTemplate, modified: bool = False, bound: Values | None = None) -> None:
        self._linked = linked
        self._modified = modified
        self._bound = bound
        self._renderer: Renderer | None = None
        self._text: RenderText | None = None
        self._messages: RenderMessages | None = None

    @property
    def name(self) -> str:
        return self._linked.name

    @property
    def version(self) -> int | None:
        """The stored version, or the one that was modified; None for a draft."""
        return self._linked.version

    @property
    def digest(self) -> str:
        """SHA-256, in hex, of the document and the digests of the dependencies."""
        return self._linked.digest

    @property
    def modified(self) -> bool:
        """Whether an override or a replacement makes this differ from the stored version."""
        return self._modified

    @property
    def ref(self) -> str:
        """``name@3``, or ``name@3+modified``, which no registry resolves."""
        return f"{self._linked.ref}+modified" if self._modified else self._linked.ref

    @property
    def dependencies(self) -> Mapping[str, "Prompt"]:
        """The version that each name in an ``extends``, ``include`` or ``import`` stands for."""
        return MappingProxyType({target: Prompt(base) for target, base in self._linked.dependencies.items()})

    @property
    def template(self) -> Template:
        """A copy of the model, so that no change to its lists or mappings can reach this prompt."""
        template = from_document(self._linked.document)
        template.render_with(self._linked.renderer)
        return template

    @property
    def config(self) -> dict[str, Any]:
        """A copy of the settings for the model call."""
        config: dict[str, Any] = copy_containers(self._linked.model.config)
        return config

    @property
    def inputs(self) -> dict[str, InputSpec]:
        """Every input that a render can read, by name."""
        specs = (self._renderer or self._make_renderer()).interface.inputs
        return {name: spec._replace(default=copy_containers(spec.default)) for name, spec in specs.items()}

    @property
    def blocks(self) -> tuple[str, ...]:
        """The blocks that `override` takes."""
        return self._linked.interface.blocks

    def render(self, /, **inputs: Any) -> str:
        """Return the prompt as one text."""
        try:
            return (self._text or self._compile_text())(inputs)
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def render_messages(self, /, **inputs: Any) -> list[Message]:
        """Return the prompt as ``[{"role": ..., "content": ...}]``."""
        try:
            return (self._messages or self._compile_messages())(inputs)
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def preview(self) -> str:
        """Render with placeholders in place of the inputs."""
        return self._linked.renderer.preview()

    def request(self, provider: Literal["openai", "anthropic"], /, **inputs: Any) -> dict[str, Any]:
        """Return the keyword arguments for that SDK's create call."""
        from prompeter.providers.requests import build_request

        return build_request(provider, self.config, self.render_messages(**inputs), self.ref)

    def partial(self, /, **inputs: Any) -> "Prompt":
        """Return this prompt with some inputs filled in. A render may still pass other values for them."""
        # An iterator would be used up by the first render.
        lasting = {name: list(value) if isinstance(value, Iterator) else value for name, value in inputs.items()}
        return Prompt(self._linked, self._modified, {**(self._bound or {}), **copy_containers(lasting)})

    def override(self, /, **blocks: str) -> "Prompt":
        """Return a prompt with new Jinja text in some blocks, where ``{{ super() }}`` is the old text."""
        from prompeter.prompt.overrides import overridden

        return with_content(self, overridden(self._linked, blocks)) if blocks else self

    def fit(
        self,
        inputs: Values,
        *,
        max_tokens: int,
        count_tokens: Callable[[str], int],
        drop: Sequence[str] = ("context_texts", "example_texts"),
    ) -> dict[str, Any]:
        """Return `inputs` cut from the ends of the lists in `drop`, one after the other, until the prompt fits."""
        from prompeter.prompt.fitting import fit

        try:
            return fit(self._unlogged_renderer(), inputs, max_tokens, count_tokens, drop)
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def _unlogged_renderer(self) -> Renderer:
        return Bound(self._linked.renderer, self._bound) if self._bound else self._linked.renderer

    def _make_renderer(self) -> Renderer:
        renderer = self._unlogged_renderer()
        self._renderer = Logged(renderer, self.ref) if self._linked.options.log_renders else renderer
        return self._renderer

    def _compile_text(self) -> RenderText:
        self._text = (self._renderer or self._make_renderer()).text
        return self._text

    def _compile_messages(self) -> RenderMessages:
        self._messages = (self._renderer or self._make_renderer()).messages
        return self._messages

    def __reduce__(self) -> tuple[Any, ...]:
        return Prompt, (self._linked, self._modified, self._bound)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prompt):
            return NotImplemented
        return (self._linked, self._modified, self._bound) == (other._linked, other._modified, other._bound)

    def __hash__(self) -> int:
        return hash(self._linked)

    def __repr__(self) -> str:
        return f"<Prompt {self.ref} sha256:{self.digest[:8]}>"


def unwrap(prompt: Prompt) -> LinkedTemplate:
    """Return what a prompt renders. This is how the rest of the package looks inside one."""
    return prompt._linked


def with_content(prompt: Prompt, draft: LinkedTemplate) -> Prompt:
    """Return a prompt that renders `draft` and counts as a modification of `prompt`."""
    return Prompt(draft.stored_as(prompt.name, prompt.version, draft.dependencies), True, prompt._bound)
