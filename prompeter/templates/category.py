"""Categories, their aliases, and how keywords name them."""

from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field

from prompeter.errors import brief, did_you_mean, quoted
from prompeter.names import fold
from prompeter.templates.model import Model, ordered_words


def _spelling(word: str) -> str:
    return word.strip().casefold().replace("-", "_")


class Choice(StrEnum):
    """An enum whose values and aliases are matched without case, with ``-`` equal to ``_``."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        wanted = _spelling(value) if isinstance(value, str) else None
        return next((member for name, member in cls.__members__.items() if name.lower() == wanted), None)

    @classmethod
    def parse(cls, value: Any) -> Self:
        """Return the member that `value` names, or raise a ValueError that helps."""
        try:
            return cls(value)
        except ValueError:
            choices = f"Choose from {quoted(member.value for member in cls)}."
            hint = did_you_mean(str(value), cls.__members__, choices)
            raise ValueError(f"unknown value {brief(value)}.{hint}") from None


# Keywords that name a style or a method decide how a stored version renders and whether it is valid,
# so those two enums take no new spelling. A new task or language takes a migration of the search index.


class PromptTask(Choice):
    question_answer = QnA = qna = QA = qa = "question_answer"
    summarization = sum = "summarization"
    entity_recognition = ner = "entity_recognition"
    extraction = "extraction"
    classification = "classification"
    translation = "translation"
    generation = "generation"


class PromptStyle(Choice):
    continuation = "continuation"
    instruct = "instruct"
    dialog = chat = "dialog"


class PromptMethod(Choice):
    zero_shot = zeroshot = "zero_shot"
    few_shot = fewshot = "few_shot"
    RAG = rag = retrieval_augmented_generation = retrival_argumented_generation = "RAG"
    chain_of_thought = cot = "chain_of_thought"


class Language(Choice):
    arabic = ar = "arabic"
    bengali = bn = "bengali"
    bulgarian = bg = "bulgarian"
    catalan = ca = "catalan"
    chinese = zh = "chinese"
    croatian = hr = "croatian"
    czech = cs = "czech"
    danish = da = "danish"
    dutch = nl = "dutch"
    english = en = "english"
    estonian = et = "estonian"
    finnish = fi = "finnish"
    french = fr = "french"
    german = de = "german"
    greek = el = "greek"
    gujarati = gu = "gujarati"
    hebrew = he = "hebrew"
    hindi = hi = "hindi"
    hungarian = hu = "hungarian"
    indonesian = id = "indonesian"
    italian = it = "italian"
    japanese = ja = "japanese"
    kannada = kn = "kannada"
    korean = ko = "korean"
    latvian = lv = "latvian"
    lithuanian = lt = "lithuanian"
    malay = ms = "malay"
    malayalam = ml = "malayalam"
    marathi = mr = "marathi"
    norwegian = no = nb = "norwegian"
    persian = fa = "persian"
    polish = pl = "polish"
    portuguese = pt = "portuguese"
    punjabi = pa = "punjabi"
    romanian = ro = "romanian"
    russian = ru = "russian"
    serbian = sr = "serbian"
    slovak = sk = "slovak"
    slovenian = sl = "slovenian"
    spanish = es = "spanish"
    swahili = sw = "swahili"
    swedish = sv = "swedish"
    tagalog = tl = "tagalog"
    tamil = ta = "tamil"
    telugu = te = "telugu"
    thai = th = "thai"
    turkish = tr = "turkish"
    ukrainian = uk = "ukrainian"
    urdu = ur = "urdu"
    vietnamese = vi = "vietnamese"


_ORDINARY_WORDS = {"it", "hr", "ml", "id"}
_NAMED_BY_KEYWORD: dict[str, Choice] = {
    name.lower(): member
    for enum in (PromptTask, PromptStyle, PromptMethod, Language)
    for name, member in enum.__members__.items()
    if name not in _ORDINARY_WORDS
}


class PromptCategory(Model):
    """What a template is for."""

    task: Annotated[PromptTask, BeforeValidator(PromptTask.parse)]
    style: Annotated[PromptStyle, BeforeValidator(PromptStyle.parse)]
    language: Annotated[Language, BeforeValidator(Language.parse)]
    methods: Annotated[
        list[Annotated[PromptMethod, BeforeValidator(PromptMethod.parse)]], BeforeValidator(ordered_words)
    ] = Field(default_factory=list)


class Facets(NamedTuple):
    """As much of a category as is known."""

    task: PromptTask | None = None
    style: PromptStyle | None = None
    language: Language | None = None
    methods: tuple[PromptMethod, ...] = ()

    def category(self) -> PromptCategory | None:
        if self.task and self.style and self.language:
            methods = list(self.methods)
            return PromptCategory(task=self.task, style=self.style, language=self.language, methods=methods)
        return None


def named_by(keywords: Iterable[str]) -> list[Choice]:
    """Return the category values that the keywords name, each once, in order."""
    members = (_NAMED_BY_KEYWORD.get(_spelling(keyword)) for keyword in keywords)
    return list(dict.fromkeys(member for member in members if member))


@lru_cache(maxsize=1024)
def facets_of(keywords: tuple[str, ...]) -> Facets:
    """Take the first task, style and language that the keywords name, and all their methods."""
    members = named_by(keywords)
    return Facets(
        next((member for member in members if isinstance(member, PromptTask)), None),
        next((member for member in members if isinstance(member, PromptStyle)), None),
        next((member for member in members if isinstance(member, Language)), None),
        tuple(member for member in members if isinstance(member, PromptMethod)),
    )


def keyword_key(keyword: str) -> str:
    """Return the form in which a keyword is indexed: folded, with aliases resolved."""
    return fold(_NAMED_BY_KEYWORD.get(_spelling(keyword), keyword).strip())
