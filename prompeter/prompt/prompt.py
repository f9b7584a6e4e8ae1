"""The prompt that applications render."""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, get_args

from prompeter.errors import InvalidArgumentError, RenderError, brief, quoted
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.roles import only_role
from prompeter.prompt.unused_inputs import Watched, may_have_optional_inputs
from prompeter.prompt.wrappers import Bound, Logged, with_history
from prompeter.providers.apis import APIS, SETTINGS, Api
from prompeter.render.inputs import InputSpec
from prompeter.render.renderer import Renderer, RenderMessages, RenderText
from prompeter.render.values import Values, copy_containers
from prompeter.templates.base import Template
from prompeter.templates.document import from_document
from prompeter.templates.messages import Role

if TYPE_CHECKING:
    from langchain_core.prompts import BaseChatPromptTemplate

    from prompeter.providers.requests import RequestBuilder

_ROLES = get_args(get_args(Role)[0])


class Prompt:
    """Immutable, safe to share between threads, and picklable. A registry or a lock file makes these."""

    __slots__ = ("_bound", "_linked", "_messages", "_modified", "_raw", "_renderer", "_role", "_text")

    def __init__(
        self, linked: LinkedTemplate, modified: bool = False, bound: Values | None = None, role: str | None = None
    ) -> None:
        self._linked = linked
        self._modified = modified
        self._bound = bound
        self._role = role
        self._raw: RenderMessages | None = None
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
        """Whether an override, a replacement or other settings make this differ from the stored version."""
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

    def render_messages(self, /, **inputs: Any) -> list[Any]:
        """Return the prompt as ``[{"role": ..., "content": ...}]``, typed so that every SDK accepts it."""
        try:
            return (self._messages or self._compile_messages())(inputs)
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def preview(self) -> str:
        """Render with placeholders in place of the inputs."""
        return self._selected().preview()

    def request(self, provider: Api, /, **inputs: Any) -> dict[str, Any]:
        """Return the keyword arguments for that API's create call, with the history translated."""
        try:
            builder: RequestBuilder | None = self._linked.memo.get(provider) if provider in APIS else None
            return (builder or self._make_builder(provider)).build((self._raw or self._compile_raw())(inputs))
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def with_config(self, /, **settings: Any) -> "Prompt":
        """Return a prompt with other settings. None removes one, and `response_format` may be a pydantic class."""
        from prompeter.prompt.configuring import configured

        return Prompt(configured(self._linked, settings), True, self._bound, self._role) if settings else self

    def only(self, role: Role) -> "Prompt":
        """Return a prompt of the stored messages of one role, which needs only their inputs."""
        if role not in _ROLES:
            raise InvalidArgumentError(f"unknown role {brief(role)}. The roles are {quoted(_ROLES)}.")
        if self._role not in (None, role):
            raise InvalidArgumentError(f"this prompt has only the role {self._role!r}. Start from the whole prompt.")
        return Prompt(self._linked, self._modified, self._bound, role)

    def to_langchain(self) -> "BaseChatPromptTemplate":
        """Return a LangChain prompt template, as in ``prompt.to_langchain() | llm``. This needs langchain-core."""
        try:
            from prompeter.prompt.langchain import PrompeterTemplate
        except ImportError as error:
            hint = "Install it with: pip install langchain-core"
            raise InvalidArgumentError("this needs langchain-core.", code="package_missing", hint=hint) from error
        required = [name for name, spec in self.inputs.items() if spec.required and not spec.conditional]
        return PrompeterTemplate(
            render=self._render_raw,
            name=self.name,
            input_variables=required,
            optional_variables=[name for name in self.inputs if name not in required],
            metadata=self.trace_attributes,
        )

    @property
    def trace_attributes(self) -> dict[str, str | int]:
        """Span attributes that tie a model call to this version, in OpenTelemetry, Langfuse and MLflow."""
        attributes: dict[str, str | int] = {"gen_ai.prompt.name": self.name}
        if (version := self.version) is not None:
            attributes |= {
                "gen_ai.prompt.version": str(version),
                "langfuse.observation.prompt.name": self.name,
                "langfuse.observation.prompt.version": version,
                "mlflow.linkedPrompts": json.dumps([{"name": self.name, "version": str(version)}]),
            }
        return attributes | {"prompeter.prompt.ref": self.ref, "prompeter.prompt.digest": self.digest}

    def partial(self, /, **inputs: Any) -> "Prompt":
        """Return this prompt with some inputs filled in. A render may still pass other values for them."""
        from prompeter.prompt.iterators import materialize

        bound = {**(self._bound or {}), **copy_containers(materialize(inputs))}
        return Prompt(self._linked, self._modified, bound, self._role)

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
        """Return `inputs` with the lists in `drop` cut, one after the other, until the prompt fits.

        A conversation loses its oldest turns, and any other list its last items. Room that is left after
        cutting a later list goes back to the earlier ones.
        """
        from prompeter.prompt.fitting import fit

        placeholders = getattr(self._linked.renderer, "placeholders", ())
        try:
            return fit(self._with_bound(self._selected()), inputs, max_tokens, count_tokens, drop, placeholders)
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def _selected(self) -> Renderer:
        if self._role is None:
            return self._linked.renderer
        memo, key = self._linked.memo, ("role", self._role)
        renderer: Renderer = memo.get(key) or memo.setdefault(key, only_role(self._linked, self._role))
        return renderer

    def _with_bound(self, renderer: Renderer) -> Renderer:
        return Bound(renderer, self._bound) if self._bound else renderer

    def _wrapped(self, renderer: Renderer, settings: Container[str] = ()) -> Renderer:
        if settings or may_have_optional_inputs(self._linked):
            renderer = Watched(renderer, self._linked, settings)
        renderer = self._with_bound(renderer)
        return Logged(renderer, self.ref) if self._linked.options.log_renders else renderer

    def _make_renderer(self) -> Renderer:
        self._renderer = self._wrapped(self._selected())
        return self._renderer

    def _make_builder(self, provider: Api) -> "RequestBuilder":
        from prompeter.providers.requests import RequestBuilder

        self._linked.memo[provider] = builder = RequestBuilder(provider, self._linked.model.config)
        if builder.left_out:
            self._linked.warn_once(
                f"{provider} has no counterpart to {', '.join(builder.left_out)}, so that is not sent."
            )
        return builder

    def _compile_raw(self) -> RenderMessages:
        """Return a function like `render_messages` that leaves each history as it was passed."""
        from prompeter.providers.requests import History

        self._raw = self._wrapped(with_history(self._selected(), History.of), SETTINGS).messages
        return self._raw

    def _render_raw(self, inputs: Values) -> list[Any]:
        try:
            return (self._raw or self._compile_raw())(inputs)
        except RenderError as error:
            error.prefixed(self.ref)
            raise

    def _compile_text(self) -> RenderText:
        self._text = (self._renderer or self._make_renderer()).text
        return self._text

    def _compile_messages(self) -> RenderMessages:
        self._messages = (self._renderer or self._make_renderer()).messages
        return self._messages

    def _state(self) -> tuple[Any, ...]:
        return self._linked, self._modified, self._bound, self._role

    def __reduce__(self) -> tuple[Any, ...]:
        return Prompt, self._state()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prompt):
            return NotImplemented
        return self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._linked)

    def __repr__(self) -> str:
        return f"<Prompt {self.ref} sha256:{self.digest[:8]}>"


def unwrap(prompt: Prompt) -> LinkedTemplate:
    """Return what a prompt renders. This is how the rest of the package looks inside one."""
    return prompt._linked


def with_content(prompt: Prompt, draft: LinkedTemplate) -> Prompt:
    """Return a prompt that renders `draft` and counts as a modification of `prompt`."""
    return Prompt(draft.stored_as(prompt.name, prompt.version, draft.dependencies), True, prompt._bound, prompt._role)
