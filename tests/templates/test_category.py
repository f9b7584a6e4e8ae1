import pytest

from prompeter import Language, PromptCategory, PromptMethod, PromptStyle, PromptTask, TemplateError, TextTemplate
from tests.helpers import draft, text


def test_the_category_is_derived_from_keywords_which_stay_as_written():
    keywords = ["QnA", "CHAT", "RAG", "few-shot", "da", "sum", "en", "billing"]
    template = TextTemplate(template="", keywords=keywords)
    assert template.keywords == keywords
    assert template.category == PromptCategory(
        task=PromptTask.question_answer,
        style=PromptStyle.dialog,
        language=Language.danish,
        methods=[PromptMethod.RAG, PromptMethod.few_shot],
    )


@pytest.mark.parametrize("word", ["it", "hr", "ml", "id", "billing"])
def test_without_all_three_there_is_no_category(word):
    assert TextTemplate(template="", keywords=["qa", "instruct", word]).category is None


def test_a_stated_category_takes_aliases_and_wins():
    category = {"task": "NER", "style": "chat", "language": "it", "methods": "cot"}
    stated = TextTemplate(template="", keywords=["qa", "instruct", "en"], category=category).category
    assert stated.model_dump(mode="json") == {
        "task": "entity_recognition",
        "style": "dialog",
        "language": "italian",
        "methods": ["chain_of_thought"],
    }


def test_a_misspelt_value_suggests_the_nearest():
    with pytest.raises(
        TemplateError, match=r"category.task: unknown value 'sumarization'. Did you mean 'summarization'"
    ):
        draft(text("", category={"task": "sumarization", "style": "chat", "language": "en"}))


def test_a_copy_with_other_keywords_gets_its_own_category():
    copy = TextTemplate(template="", keywords="qa, chat, en").model_copy(update={"keywords": ["sum", "chat", "da"]})
    assert draft(copy).template.category.language is Language.danish


def test_the_spellings_that_stored_versions_depend_on_never_change():
    assert " ".join(PromptStyle.__members__) == "continuation instruct dialog chat"
    assert " ".join(PromptMethod.__members__) == (
        "zero_shot zeroshot few_shot fewshot RAG rag retrieval_augmented_generation retrival_argumented_generation "
        "chain_of_thought cot"
    )
