import asyncio

import pytest

from prompeter import PrompeterError
from tests.helpers import names, plain, refs, text


@pytest.fixture
def filled(registry):
    registry.publish("help", plain("Old", keywords=["old"]))
    registry.set_label("production", "help")
    registry.publish_many(
        {
            "help": plain("Ask about a\n  refund", keywords=["QnA", "RAG", "Billing", "instruct", "en"]),
            "Zebra": plain(
                "ΣΊΣΥΦΟΣ", description="Spørgsmål", category={"task": "qa", "style": "chat", "language": "da"}
            ),
            "a_b": plain("100%", keywords=["sum", "qa", "it", "Æble"]),
            "axb": plain("100 pct", keywords=["billing"]),
        }
    )
    return registry


CASES = [
    ({}, "a_b axb help Zebra"),
    ({"keywords": ["BILLING", "rag"]}, "help"),
    ({"keywords": "rag, billing"}, "help"),
    ({"keywords": ["question-answer"]}, "a_b help Zebra"),
    ({"keywords": ["æBLE"]}, "a_b"),
    ({"keywords": ["old"]}, ""),
    ({"keywords": ["italian"]}, ""),
    ({"keywords": ["dialog", "danish"]}, "Zebra"),
    ({"any_keywords": ["rag", "da"]}, "help Zebra"),
    ({"keywords": ["billing"], "without": ["rag"]}, "axb"),
    ({"task": "qa"}, "help Zebra"),
    ({"task": "sum"}, "a_b"),
    ({"style": "chat", "language": "da"}, "Zebra"),
    ({"method": "rag"}, "help"),
    ({"text": "A REFUND"}, "help"),
    ({"text": "σίσυφος"}, "Zebra"),
    ({"text": "SPØRG"}, "Zebra"),
    ({"text": "zeb"}, "Zebra"),
    ({"text": "a_b"}, "a_b"),
    ({"text": "100%"}, "a_b"),
    ({"text": "syntax"}, ""),
    ({"text": "'; DROP TABLE prompeter_names; --"}, ""),
    ({"prefix": "A_"}, "a_b"),
    ({"prefix": "%"}, ""),
    ({"label": "production", "keywords": ["old"]}, "help"),
    ({"all_versions": True, "any_keywords": ["old", "rag"]}, "help help"),
    ({"limit": 0}, ""),
    ({"limit": 2, "after": "A_B"}, "axb help"),
]


def test_each_criterion_finds_its_own(filled):
    assert [(criteria, " ".join(names(filled.search(**criteria)))) for criteria, _ in CASES] == CASES


def test_a_record_describes_its_version(filled):
    (old,), (new,) = filled.search(label="production"), asyncio.run(filled.asearch(["rag"]))
    assert (old.ref, old.labels, old.digest) == ("help@1", ["production"], filled.get("help@1").digest)
    assert (new.ref, new.labels, new.keywords[0], new.task, new.archived) == (
        "help@2",
        [],
        "QnA",
        "question_answer",
        False,
    )


def test_keywords_are_counted_over_the_latest_versions(filled):
    counts = filled.keywords()
    assert (counts["billing"], counts["question_answer"], "old" in counts) == (2, 3, False)


@pytest.mark.parametrize(
    "criteria", [{}, {"keywords": ["k"]}, {"all_versions": True}, {"all_versions": True, "keywords": ["k"]}]
)
def test_pages_hold_each_result_once_in_one_order(registry, criteria):
    listed = [f"{start}{n}" for start in ("a-", "A/", "b_", "B", "æ", "z ") for n in range(20)]
    for version in "123":
        registry.publish_many({name: plain(version, keywords=["k"]) for name in listed})
    found = []
    while page := registry.search(limit=50, after=found[-1] if found else None, **criteria):
        found += page
    versions = "123" if criteria.get("all_versions") else "3"
    assert refs(found) == [f"{name}@{version}" for name in sorted(listed, key=str.lower) for version in versions]


def test_bad_criteria_are_explained(filled):
    bad = [{"task": "qq"}, {"limit": -1}, {"text": "\0"}, {"prefix": "\ud800"}, {"keywords": [1]}, {"label": "2"}]
    for criteria in bad:
        with pytest.raises(PrompeterError):
            filled.search(**criteria)
    with pytest.raises(TypeError, match="keyword"):
        filled.search(keyword="rag")


def test_text_ignores_the_turkish_forms_of_i_in_names_and_in_wording(registry):
    registry.publish_many({"İzmir": plain("x"), "ılık": plain("x"), "city": plain("İstanbul")})
    found = {"İzmir": "İzmir", "izmir": "İzmir", "ılık": "ılık", "ILIK": "ılık", "istanbul": "city"}
    assert {text: " ".join(names(registry.search(text=text))) for text in found} == found


def test_text_is_found_in_what_a_prompt_includes_in_its_tools_and_in_its_examples(registry):
    tool = {"name": "refund", "description": "Gives a full\nrefund.", "parameters": {"type": "object"}}
    examples = {"example_texts": {"default": [{"question": "A FULL REFUND?", "answer": "Yes."}]}}
    registry.publish_many(
        {
            "partial": text("Offer a full refund."),
            "child": text("{% include 'partial' %}"),
            "grandchild": text("{% include 'child' %}"),
            "tooled": text("x", config={"tools": [{"type": "function", "function": tool}]}),
            "shots": {"examples": {}, "inputs": examples},
            "described": text("x", description="About a full refund"),
            "unrelated": text("{% include 'described' %}"),
        }
    )
    assert names(registry.search(text="full refund")) == [
        "child",
        "described",
        "grandchild",
        "partial",
        "shots",
        "tooled",
    ]
    assert registry.search(text="object") == []
    registry.publish_many({"partial": text("No more."), "child": text("{% include 'partial' %}")})
    assert refs(registry.search(text="offer a")) == ["grandchild@1"]


def test_a_digest_finds_its_version_however_old_or_hidden(filled):
    digest = filled.get("help@1").digest
    filled.archive("help")
    for spelling in (digest, digest[:8].upper(), f"sha256:{digest[:12]}"):
        assert refs(filled.search(digest=spelling)) == ["help@1"]
    assert filled.search(digest="0" * 8) == []
    pytest.raises(PrompeterError, filled.search, digest="1f3a").match("8 to 64 hex digits")


def test_a_label_with_a_keyword_finds_the_same_whichever_is_rarer(registry):
    for version in "12":
        registry.publish_many({f"n{n}": plain(version, keywords=["all", f"v{version}", f"k{n}"]) for n in range(6)})
    registry.set_label("production", "n0@1", "n1@2", "n2@1")
    found = {word: refs(registry.search([word], label="production")) for word in ("all", "v1", "k0", "k5")}
    assert found == {"all": ["n0@1", "n1@2", "n2@1"], "v1": ["n0@1", "n2@1"], "k0": ["n0@1"], "k5": []}
    assert refs(registry.search(any_keywords=["k0", "k1"], label="production")) == ["n0@1", "n1@2"]
    assert registry.search(["k0"])[0].label_versions == {"production": 1}
