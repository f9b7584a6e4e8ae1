"""Section templates: a system text, few-shot examples, retrieved context and a question."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from prompeter import errors
from prompeter.limits import DEFAULT_LIMITS, Limits
from prompeter.render import sections as parts
from prompeter.render.items import Example, Item
from prompeter.render.renderer import Renderer
from prompeter.render.section_compiler import render_part
from prompeter.render.section_renderer import SectionRenderer
from prompeter.render.values import Filters, Message
from prompeter.templates.base import Kind, Template
from prompeter.templates.category import Choice, PromptMethod, PromptStyle, named_by
from prompeter.templates.inputs import declarations
from prompeter.templates.model import FieldError, Model, Text, ordered_words

# Single-quoted YAML keeps the backslash, and nobody means to separate with one.
Separator = Annotated[Text, AfterValidator(lambda text: text.replace("\\n", "\n").replace("\\t", "\t"))]

_MARKDOWN_ESCAPES = str.maketrans({"_": r"\_", "*": r"\*", "`": r"\`"})


class Markup(Choice):
    unordered_list = "unordered_list"
    quote = "quote"
    bold = "bold"
    italics = "italics"

    def apply(self, text: str) -> str:
        text = text.translate(_MARKDOWN_ESCAPES)
        if self is Markup.quote:
            return "> " + text.replace("\n", "\n> ")
        if self is Markup.unordered_list:
            return f"-   {text}"
        return f"**{text}**" if self is Markup.bold else f"_{text}_"


class PromptTextSnippet(Model):
    """A text in which only the declared variables are substituted."""

    text: Text = ""
    numbered: bool = False
    num_var: Text = "#"
    counted: bool = False
    count_var: Text = "tot"
    meta_data_vars: Annotated[list[Text], BeforeValidator(ordered_words)] = Field(default_factory=list)
    seperator: Separator = "\n"

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"text": data}
        fields = super()._expand(data)
        if isinstance(fields, dict) and "text" not in fields:
            return {key: value for key, value in fields.items() if key not in cls.__pydantic_fields__}
        return fields

    @model_validator(mode="after")
    def _variables_are_in_the_text(self) -> Self:
        counters = [self.num_var] * self.numbered + [self.count_var] * self.counted
        present = set(self.split_at_braces()[1::2])
        for name in (*counters, *self.meta_data_vars):
            if name.startswith("{"):
                raise ValueError(f"declares {name!r}. Write the name without its braces.")
            if name not in present:
                raise ValueError(f"declares {name!r}, but the text has no {{{name}}}. Add it, or drop it.")
        if twice := [name for name in counters if (counters + self.meta_data_vars).count(name) > 1]:
            raise ValueError(f"{{{twice[0]}}} is declared with two meanings. Rename one.")
        return self

    def split_at_braces(self) -> list[str]:
        """Return literals at the even places and what stands in braces at the odd ones."""
        return re.split(r"\{([^{}]*)\}", self.text)

    def undeclared(self) -> list[str]:
        """Return what looks like a variable here, also in Jinja's double braces, and is none."""
        declared = {*self.meta_data_vars, *[self.num_var] * self.numbered, *[self.count_var] * self.counted}
        names = dict.fromkeys((*self.split_at_braces()[1::2], *re.findall(r"\{\{ +(\w+) *\}\}", self.text)))
        return [name for name in names if (name.isidentifier() or name == "#") and name not in declared]

    def get_text(self, /, number: int | None = None, total_count: int | None = None, **metadata: Any) -> str:
        return render_part(_snippet(self), None, metadata, number, total_count)


Snippet = Annotated[PromptTextSnippet | None, AfterValidator(lambda s: s if s and s.text else None)]
_UNLESS_SKELETON = BeforeValidator(lambda value: None if _is_skeleton(value) else value)


class Frame(Model):
    """The text and markup around an input."""

    text_before: Snippet = None
    text_after: Snippet = None
    prompt_text_markup: Annotated[Markup, BeforeValidator(Markup.parse)] | None = None


class PromptSection(Frame):
    """One input in a frame."""

    def get_text(
        self, /, prompt_text: Item, number: int | None = None, total_count: int | None = None, **metadata: Any
    ) -> str:
        return render_part(_frame(self), prompt_text, metadata, number, total_count)


class RepeatablePromptSection(PromptSection):
    """`main_text` for each item of a list, in a frame."""

    main_text: PromptSection = Field(default_factory=PromptSection)
    seperator: Separator = "\n"

    def get_text(self, /, prompt_texts: Sequence[Item], **metadata: Any) -> str:  # type: ignore[override]
        return render_part(_repeated(self), prompt_texts, metadata)


class QnAFewShotPromptSection(PromptSection):
    """The context, question and answer of each example, in a frame."""

    text_before_set: Snippet = None
    context_text: Annotated[RepeatablePromptSection | None, _UNLESS_SKELETON] = None
    question_text: PromptSection = Field(default_factory=PromptSection)
    answer_text: PromptSection = Field(default_factory=PromptSection)
    text_after_set: Snippet = None
    inner_seperator: Separator = "\n\n"
    outer_seperator: Separator = "\n\n---\n\n"

    def get_text(self, /, prompt_texts: Sequence[Example], **metadata: Any) -> str:  # type: ignore[override]
        return render_part(_examples(self), prompt_texts, metadata)


_SECTION_FIELDS = {
    spelling
    for model in (PromptTextSnippet, RepeatablePromptSection, QnAFewShotPromptSection)
    for name in model.model_fields
    for spelling in (name, name.replace("seperator", "separator"))
}


def _is_skeleton(value: Any, depth: int = 0) -> bool:
    """Whether `value` lists a section's fields and leaves every one of them empty."""
    if not isinstance(value, Mapping):
        return value is None
    fields = value.items()
    return bool(fields) and depth < 5 and all(k in _SECTION_FIELDS and _is_skeleton(v, depth + 1) for k, v in fields)


def snippets(model: Model, field: errors.Field = ()) -> Iterator[tuple[errors.Field, PromptTextSnippet]]:
    """Yield every snippet below `model`, with its field."""
    for name, value in vars(model).items():
        if isinstance(value, PromptTextSnippet):
            yield (*field, name), value
        elif isinstance(value, Frame):
            yield from snippets(value, (*field, name))


class PromptTemplate(Template):
    """A prompt made of sections that grow with the number of examples and pieces of context."""

    kind: ClassVar[Kind] = "sections"

    system: PromptTextSnippet = Field(default_factory=PromptTextSnippet)
    examples: Annotated[QnAFewShotPromptSection | None, _UNLESS_SKELETON] = None
    context: Annotated[RepeatablePromptSection | None, _UNLESS_SKELETON] = None
    question: PromptSection = Field(default_factory=PromptSection)
    seperator: Separator = "\n\n"

    @field_validator("system")
    @classmethod
    def _empty_system_is_absent(cls, system: PromptTextSnippet) -> PromptTextSnippet:
        return system if system.text else PromptTextSnippet()

    @model_validator(mode="after")
    def _sections_suit_the_category(self) -> Self:
        source = "category" if "category" in self.model_fields_set else "keywords"
        styles = [member.value for member in named_by(self.keywords) if isinstance(member, PromptStyle)]
        if len(styles) > 1:
            raise FieldError(("keywords",), f"a template has one style, but these are {errors.quoted(styles)}.")
        for method, section in ((PromptMethod.RAG, "context"), (PromptMethod.few_shot, "examples")):
            if method in self.facets.methods and getattr(self, section) is None:
                hint = f"Add one ('{section}: {{}}' will do), or drop '{method}'."
                raise FieldError((source,), f"'{method}' needs the section '{section}'. {hint}")
        return self

    @model_validator(mode="after")
    def _only_repeated_snippets_count(self) -> Self:
        for field, snippet in snippets(self):
            single = field[0] in ("system", "question")
            if snippet.counted and single:
                raise FieldError((*field, "counted"), "there is nothing to count here. Drop 'counted'.")
            if snippet.numbered and (single or field[1:] in (("text_before",), ("text_after",))):
                raise FieldError((*field, "numbered"), "this text is not repeated. Drop 'numbered'.")
        return self

    def wording(self) -> Iterator[tuple[errors.Field, str]]:
        return ((field, snippet.text) for field, snippet in snippets(self) if snippet.text)

    def build(self, links: Mapping[str, Renderer], filters: Filters, limits: Limits = DEFAULT_LIMITS) -> Renderer:
        sections = parts.Sections(
            _snippet(self.system) if self.system.text else None,
            _examples(self.examples) if self.examples else None,
            _repeated(self.context) if self.context else None,
            _frame(self.question),
            self.seperator,
            self.facets.style,
        )
        by_field = [(field, _snippet(snippet)) for field, snippet in snippets(self)]
        return SectionRenderer(sections, by_field, declarations(self.inputs), limits)

    def construct_prompt(
        self,
        /,
        user_prompt: Item | None = None,
        example_texts: Sequence[Example] | None = None,
        context_texts: Sequence[Item] | None = None,
        **metadata: Any,
    ) -> str:
        """Render the prompt as one text."""
        return self._alone().text(_with(metadata, user_prompt, example_texts, context_texts))

    def construct_messages(
        self,
        /,
        user_prompt: Item | None = None,
        example_texts: Sequence[Example] | None = None,
        context_texts: Sequence[Item] | None = None,
        **metadata: Any,
    ) -> list[Message]:
        """Render the prompt as chat messages."""
        return self._alone().messages(_with(metadata, user_prompt, example_texts, context_texts))


def _with(values: dict[str, Any], user_prompt: Any, example_texts: Any, context_texts: Any) -> dict[str, Any]:
    if user_prompt is not None:
        values["user_prompt"] = user_prompt
    if example_texts is not None:
        values["example_texts"] = example_texts
    if context_texts is not None:
        values["context_texts"] = context_texts
    return values


def _snippet(model: PromptTextSnippet) -> parts.Snippet:
    number, total = model.num_var if model.numbered else None, model.count_var if model.counted else None
    return parts.Snippet(
        model.split_at_braces(), model.meta_data_vars, number, total, model.seperator, model.undeclared()
    )


def _optional_snippet(model: PromptTextSnippet | None) -> parts.Snippet | None:
    return _snippet(model) if model else None


def _frame(model: Frame) -> parts.Frame:
    markup = model.prompt_text_markup.apply if model.prompt_text_markup else None
    return parts.Frame(_optional_snippet(model.text_before), _optional_snippet(model.text_after), markup)


def _repeated(model: RepeatablePromptSection) -> parts.Repeated:
    return parts.Repeated(_frame(model), _frame(model.main_text), model.seperator)


def _examples(model: QnAFewShotPromptSection) -> parts.Examples:
    return parts.Examples(
        _frame(model),
        _optional_snippet(model.text_before_set),
        _repeated(model.context_text) if model.context_text else None,
        _frame(model.question_text),
        _frame(model.answer_text),
        _optional_snippet(model.text_after_set),
        model.inner_seperator,
        model.outer_seperator,
    )
